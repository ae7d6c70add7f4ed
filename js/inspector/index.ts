import type { Outbox } from '../types.js'
import { Panel } from './panel.js'

const TAG = 'outbox-inspector'

// A server has no HTMLElement, and may import this all the same.
const Base: typeof HTMLElement = globalThis.HTMLElement ?? (Object as never)

/** Shows an Outbox: who leads, why sending is blocked, and each Lane with its Entries. */
export class OutboxInspector extends Base {
  #outbox: Outbox | undefined
  #panel: Panel | undefined

  /** The Outbox to show. It is watched only while the element is in a document. */
  get outbox(): Outbox | undefined {
    return this.#outbox
  }

  set outbox(outbox: Outbox | null | undefined) {
    if (outbox != null && typeof outbox.subscribe !== 'function') {
      throw new TypeError(`The outbox property of <${TAG}> must be what createOutbox returned.`)
    }
    if (outbox === this.#outbox) return
    this.#outbox = outbox ?? undefined
    if (this.isConnected) this.#panel?.watch(this.#outbox)
  }

  constructor() {
    super()
    // A value that was set before the element was defined hides the accessor.
    if (!Object.hasOwn(this, 'outbox')) return
    const early = this.outbox
    Reflect.deleteProperty(this, 'outbox')
    this.outbox = early
  }

  connectedCallback(): void {
    this.#panel ??= new Panel(this.attachShadow({ mode: 'open' }))
    this.#panel.watch(this.#outbox)
  }

  disconnectedCallback(): void {
    this.#panel?.watch(undefined)
  }
}

if (globalThis.customElements && !customElements.get(TAG)) customElements.define(TAG, OutboxInspector)

declare global {
  interface HTMLElementTagNameMap {
    'outbox-inspector': OutboxInspector
  }
}
