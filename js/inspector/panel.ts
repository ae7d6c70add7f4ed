import type { Outbox, OutboxEntry } from '../types.js'
import { Details } from './details.js'
import { button, element, setText } from './dom.js'
import { type Item, layOut, type Write } from './layout.js'
import { WindowedList } from './list.js'
import { print } from './print.js'
import { STYLES } from './styles.js'
import {
  abridged,
  BLOCKED,
  contentOf,
  counted,
  countsOf,
  hasNote,
  noteOf,
  roleOf,
  subjectOf,
  titleOf,
  verbOf,
} from './words.js'

const ROW_ROOM = 200

function idsOf(entries: OutboxEntry[]): string[] {
  return entries.map(({ id }) => id)
}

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
  #open: { id: string; details: Details } | undefined
  /** What each row was last filled from. */
  #filled = new WeakMap<HTMLElement, Write>()

  #role = element('strong', { class: 'role' })
  #counts = element('span', { class: 'counts' })
  #send = button('Send now', () => this.#run((outbox) => outbox.flush()))
  #retryAll = button('Retry all', () => {
    const failed = [...this.#entries.values()].filter(({ status }) => status === 'failed')
    this.#run((outbox) => outbox.retry(idsOf(failed)))
  })
  #blocked = element('p', { class: 'blocked', role: 'status' })
  #problem = element('p', { class: 'problem', role: 'alert' })
  #empty = element('p', { class: 'empty' })
  #list = new WindowedList(
    (row, item) => this.#fill(row, item),
    (item) => item.kind === 'write' && this.#toggle(item.id),
  )

  constructor(root: ShadowRoot) {
    // Unlike a <style>, a constructed sheet needs nothing of a Content-Security-Policy.
    const sheet = new CSSStyleSheet()
    sheet.replaceSync(STYLES)
    root.adoptedStyleSheets = [sheet]
    const actions = element('span', { class: 'actions' }, this.#retryAll, this.#send)
    const header = element('header', {}, this.#role, this.#counts, actions)
    root.append(header, this.#blocked, this.#problem, this.#empty, this.#list.element)
    this.#list.element.addEventListener('keydown', (event) => {
      if (event.key !== 'Escape' || !this.#open) return
      event.preventDefault() // or a dialog around the inspector would close too
      this.#toggle(this.#open.id)
    })
  }

  watch(outbox: Outbox | undefined): void {
    this.#unwatch?.()
    this.#unwatch = undefined
    this.#outbox = outbox
    this.#open = undefined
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
    this.#retryAll.hidden = !status?.failed
    const isEmpty = status?.ready && status.pending + status.inFlight + status.failed === 0
    setText(this.#empty, status ? (isEmpty ? 'Nothing is waiting.' : '') : 'Set this element’s outbox property.')
    if (this.#entriesChanged) this.#list.show(layOut(this.#entries.values(), this.#open?.id))
    this.#entriesChanged = false
  }

  #toggle(id: string): void {
    const actions = { run: this.#run.bind(this), close: () => this.#toggle(id) }
    this.#open = id === this.#open?.id ? undefined : { id, details: new Details(this.#entries, actions) }
    this.#entriesChanged = true
    this.#draw()
    this.#list.goTo(id, this.#open ? 2 : 1)
  }

  #fill(row: HTMLElement, item: Item): void {
    if (item.kind === 'heading') {
      const { writes, failed } = item
      if (this.#filled.get(row) === writes[0]) return
      this.#filled.set(row, writes[0] as Write)
      row.className = 'heading'
      row.replaceChildren(
        cell('kind', failed ? 'Failed' : 'Lane'),
        cell('text', failed ? '' : abridged(titleOf(writes.map(([entry]) => entry)))),
        cell('size', failed ? counted(writes.length, 'write', 'writes') : counted(writes.length, 'Entry', 'Entries')),
      )
    } else if (item.kind === 'write') this.#fillWrite(row, item.id, item.write)
    else if (this.#open) {
      const { details } = this.#open
      row.className = 'opened'
      if (row.firstChild !== details.element) row.replaceChildren(details.element)
      details.show(item.write)
    }
  }

  #fillWrite(row: HTMLElement, id: string, write: Write): void {
    row.setAttribute('aria-expanded', `${id === this.#open?.id}`)
    const before = this.#filled.get(row)
    if (before?.length === write.length && before.every((entry, at) => entry === write[at])) return
    this.#filled.set(row, write)
    row.className = `entry ${write[0].status}`
    row.replaceChildren(...this.#cellsOf(write))
  }

  #cellsOf(write: Write): HTMLElement[] {
    const [entry] = write
    const { status } = entry
    const value = contentOf(write)
    const content = value === undefined ? '' : print(value, ROW_ROOM)
    const text = status === 'failed' || !content ? `${subjectOf(entry)} ${content}` : content
    const cells = [cell('state', status), cell('verb', verbOf(entry)), cell('text', abridged(text))]
    if (hasNote(entry)) cells.push(cell(entry.error ? 'note answer' : 'note', abridged(noteOf(entry, this.#entries))))
    if (status !== 'failed') return cells
    const retry = button('Retry', () => this.#run((outbox) => outbox.retry(idsOf(write))))
    const discard = button('Discard', () => this.#run((outbox) => outbox.discard(idsOf(write))))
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
