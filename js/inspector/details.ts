import type { Outbox, OutboxEntry } from '../types.js'
import { button, element, setText } from './dom.js'
import type { Write } from './layout.js'
import { print } from './print.js'
import { contentOf, counted, noteOf, subjectOf, verbOf } from './words.js'

/** How much of each value shows until the whole is asked for. */
const ROOM = 4000

const MAY_HAVE = 'The server may have this write already. Discarding only stops further tries, and cannot be undone.'
const UNSENT = 'This write has not been sent. Discarding it cannot be undone.'
const OVERWRITES = 'Retry sends yours over theirs, and Discard keeps theirs.'
const RESTORES = 'Retry inserts the row again, and Discard leaves it deleted.'

export interface DetailsActions {
  run(command: (outbox: Outbox) => Promise<void>): void
  close(): void
}

function mayHaveLeft({ tries, status }: OutboxEntry): boolean {
  return tries > 0 || status === 'in-flight'
}

function textOf(write: Write, entries: Map<string, OutboxEntry>, room: number): string {
  const [entry] = write
  const { id, createdAt, error, conflict } = entry
  const labelled = (label: string, value: unknown): string => (value === undefined ? '' : label + print(value, room))
  return [
    `${verbOf(entry)} ${subjectOf(entry)}`,
    noteOf(entry, entries),
    conflict && (conflict.theirs ? OVERWRITES : RESTORES),
    labelled(conflict ? 'Yours: ' : '', contentOf(write)),
    labelled('Before: ', conflict?.original),
    labelled('Theirs: ', conflict?.theirs),
    labelled('Reply: ', error?.body),
    `${counted(write.length, 'Entry', 'Entries')}, from ${new Date(createdAt).toLocaleString()}: ${id}`,
  ]
    .filter(Boolean)
    .join('\n')
}

/** All about one write. It keeps its elements while that changes, and so the focus and the selection. */
export class Details {
  readonly element: HTMLElement
  #write!: Write
  #entries: Map<string, OutboxEntry>
  #actions: DetailsActions
  #isWhole = false
  #isAsking = false

  #text = element('pre', { role: 'region', 'aria-label': 'Entry details', tabindex: '0' })
  #copy = button('Copy', () => this.#actions.run(() => this.#copyWhole()))
  #showAll = button('Show all', () => this.#showWhole())
  #discard = button('Discard…', () => this.#ask(true))
  #warning = element('span', { role: 'alert' })
  #keep = button('Keep', () => this.#ask(false))
  #question = element(
    'p',
    { class: 'problem question' },
    this.#warning,
    this.#keep,
    button('Discard anyway', () => this.#force()),
  )

  constructor(entries: Map<string, OutboxEntry>, actions: DetailsActions) {
    this.#entries = entries
    this.#actions = actions
    const tools = element(
      'div',
      { class: 'actions' },
      button('Close', actions.close),
      this.#copy,
      this.#showAll,
      this.#discard,
    )
    this.element = element('div', { class: 'details', role: 'gridcell' }, tools, this.#question, this.#text)
  }

  show(write: Write): void {
    this.#write = write
    const [entry] = write
    const text = textOf(write, this.#entries, this.#isWhole ? Number.POSITIVE_INFINITY : ROOM)
    setText(this.#text, text)
    setText(this.#warning, !this.#isAsking ? '' : mayHaveLeft(entry) ? MAY_HAVE : UNSENT)
    this.#showAll.hidden = this.#isWhole || text.length < ROOM
    this.#discard.hidden = entry.status === 'failed'
    this.#question.hidden = !this.#isAsking
  }

  async #copyWhole(): Promise<void> {
    await navigator.clipboard.writeText(textOf(this.#write, this.#entries, Number.POSITIVE_INFINITY))
    setText(this.#copy, 'Copied')
  }

  #showWhole(): void {
    this.#isWhole = true
    this.show(this.#write)
    this.#text.focus()
  }

  #ask(isAsking: boolean): void {
    this.#isAsking = isAsking
    this.show(this.#write)
    const next = isAsking ? this.#keep : this.#discard
    next.focus()
  }

  /** Force goes only with the warning that it needs. */
  #force(): void {
    const [entry] = this.#write
    this.#actions.run((outbox) => outbox.discard(entry.id, { force: mayHaveLeft(entry) }))
  }
}
