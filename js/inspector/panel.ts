import type { Outbox, OutboxEntry } from '../types.js'
import { button, element, setText } from './dom.js'
import { type Item, layOut } from './layout.js'
import { WindowedList } from './list.js'
import { STYLES } from './styles.js'
import { abridged, BLOCKED, contentOf, countsOf, noteOf, preview, roleOf, subjectOf, titleOf, verbOf } from './words.js'

const ROW_ROOM = 200
const DETAILS_ROOM = 4000

function cell(name: string, ...children: (Node | string)[]): HTMLElement {
  return element('span', { class: name, role: 'gridcell' }, ...children)
}

/** The inspector's content. It draws at most once a frame, and so not at all in a hidden tab. */
export class Panel {
  #outbox: Outbox | undefined
  #unwatch: (() => void) | undefined
  #entries = new Map<string, OutboxEntry>()
  #entriesChanged = false
  #frame = 0
  #openedId: string | undefined
  /** What each row was last filled from. */
  #filled = new WeakMap<HTMLElement, unknown>()

  #role = element('strong', { class: 'role' })
  #counts = element('span', { class: 'counts' })
  #send = button('Send now', () => this.#run((outbox) => outbox.flush()))
  #blocked = element('p', { class: 'blocked', role: 'status' })
  #problem = element('p', { class: 'problem', role: 'alert' })
  #empty = element('p', { class: 'empty' })
  #details = element('pre', { class: 'details', role: 'region', 'aria-label': 'Entry details', tabindex: '0' })
  #list = new WindowedList(
    (row, item) => this.#fill(row, item),
    ({ id }) => {
      this.#openedId = id === this.#openedId ? undefined : id
      this.#schedule()
    },
  )

  constructor(root: ShadowRoot) {
    // Unlike a <style>, a constructed sheet needs nothing of a Content-Security-Policy.
    const sheet = new CSSStyleSheet()
    sheet.replaceSync(STYLES)
    root.adoptedStyleSheets = [sheet]
    const header = element('header', {}, this.#role, this.#counts, this.#send)
    root.append(header, this.#blocked, this.#problem, this.#empty, this.#list.element, this.#details)
  }

  watch(outbox: Outbox | undefined): void {
    this.#unwatch?.()
    this.#unwatch = undefined
    this.#outbox = outbox
    this.#entries.clear()
    this.#entriesChanged = true
    setText(this.#problem, '')
    if (outbox) {
      const unsubscribe = outbox.subscribe(() => this.#schedule())
      const subscription = outbox.entries.subscribeChanges(
        (changes) => {
          for (const { type, key, value } of changes) {
            if (type === 'delete') this.#entries.delete(key as string)
            else this.#entries.set(key as string, value)
          }
          this.#entriesChanged = true
          this.#schedule()
        },
        { includeInitialState: true },
      )
      this.#unwatch = (): void => {
        unsubscribe()
        subscription.unsubscribe()
      }
    }
    this.#draw()
  }

  #schedule(): void {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0
      this.#draw()
    })
  }

  #draw(): void {
    const status = this.#outbox?.status
    setText(this.#role, status ? roleOf(status) : 'No Outbox')
    this.#role.classList.toggle('leads', !!status?.leader)
    setText(this.#counts, status ? countsOf(status) : '')
    setText(this.#blocked, status?.blocked ? BLOCKED[status.blocked] : '')
    this.#send.hidden = !status
    const isEmpty = status?.ready && status.pending + status.inFlight + status.failed === 0
    setText(this.#empty, status ? (isEmpty ? 'Nothing is waiting.' : '') : 'Set this element’s outbox property.')
    if (this.#entriesChanged) this.#list.show(layOut(this.#entries.values()))
    this.#entriesChanged = false
    const opened = this.#entries.get(this.#openedId ?? '')
    setText(this.#details, opened ? this.#describe(opened) : '')
  }

  #describe(entry: OutboxEntry): string {
    const { id, createdAt, attempts, error } = entry
    return [
      `${verbOf(entry)} ${subjectOf(entry)}`,
      contentOf(entry, DETAILS_ROOM),
      noteOf(entry, this.#entries),
      error?.body === undefined ? '' : `Reply: ${preview(error.body, DETAILS_ROOM)}`,
      `Entry ${id}, made ${new Date(createdAt).toLocaleString()}, attempts: ${attempts}`,
    ]
      .filter(Boolean)
      .join('\n')
  }

  #fill(row: HTMLElement, item: Item): void {
    const source = item.entry ?? item.group
    if (this.#filled.get(row) === source) return
    this.#filled.set(row, source)
    if (item.entry) {
      row.className = `entry ${item.entry.status}`
      row.replaceChildren(...this.#cellsOf(item.entry))
      return
    }
    const { group, failed } = item
    row.className = 'heading'
    row.replaceChildren(
      cell('kind', failed ? 'Failed' : 'Lane'),
      cell('text', failed ? '' : abridged(titleOf(group))),
      cell('size', group.length === 1 ? '1 Entry' : `${group.length.toLocaleString()} Entries`),
    )
  }

  #cellsOf(entry: OutboxEntry): HTMLElement[] {
    const { id, status } = entry
    const content = contentOf(entry, ROW_ROOM)
    const text = status === 'failed' || !content ? `${subjectOf(entry)} ${content}` : content
    const cells = [cell('state', status), cell('verb', verbOf(entry)), cell('text', abridged(text))]
    const note = noteOf(entry, this.#entries)
    if (note) cells.push(cell('note', abridged(note)))
    if (status !== 'failed') return cells
    const retry = button('Retry', () => this.#run((outbox) => outbox.retry(id)))
    const discard = button('Discard', () => this.#run((outbox) => outbox.discard(id)))
    return [...cells, cell('actions', retry, discard)]
  }

  #run(command: (outbox: Outbox) => Promise<void>): void {
    const outbox = this.#outbox
    if (!outbox) return
    setText(this.#problem, '')
    command(outbox).catch((error: Error) => {
      if (outbox === this.#outbox) setText(this.#problem, error.message)
    })
  }
}
