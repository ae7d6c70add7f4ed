import type { RowChange } from '../engine/protocol.js'
import type { Preview } from '../inbox/preview.js'
import { nextTask } from '../next-task.js'
import type { Key, Row } from '../types.js'
import type { Report } from './reads.js'
import type { Screen } from './screen.js'

/** How many of a collection's first rows go on screen in one task. */
const SLICE = 5000

/**
 * A collection's rows until Go first says what shows. Each key shows the first of these that has it:
 * this page's writes, the preview's exceptions, the source's rows, and until the source has listed, the stored ones.
 */
export class EarlyRows {
  /** Whether these rows go on screen. Otherwise that waits for Go. */
  areShown = false
  /** How many calls of `showInSlices` have rows left to show. */
  slicing = 0
  /** Set once Go has taken over, or the rows have been wiped. */
  hasEnded = false
  /** The keys that this page has written. They are on screen already. */
  readonly written: Set<Key> = new Set()
  /** Those rows as the writes in the inbox have left them. */
  readonly saved: Map<Key, Row | undefined> = new Map()
  #screen: Screen
  #exceptions = new Map<Key, RowChange>()
  #source = new Map<Key, Row | undefined>()
  #stored: Map<Key, Row> | undefined
  #isListed = false
  /** Set until the source has said more than what its cache had. */
  #isCached = true

  constructor(screen: Screen) {
    this.#screen = screen
  }

  get hasStored(): boolean {
    return !!this.#stored
  }

  /** Takes a report of the source's, with the copies of its rows that Go will get. Go shows those very ones. */
  take({ kind, subset, rows }: Report, copies: RowChange[]): void {
    if (kind === 'cached' && this.#stored) return
    this.#isCached &&= kind === 'cached'
    if (kind === 'emptied') this.#source.clear()
    if (kind === 'listed' && !subset) {
      this.#source.clear()
      this.#isListed = true
    }
    for (const [key, row] of copies) {
      const merges = row && (kind === 'written' || rows?.get(key)?.partial)
      this.#source.set(key, merges ? { ...this.#confirmed(key), ...row } : row)
    }
  }

  /** Follows a source that has stopped, perhaps because it was fetching as another user. */
  forgetSource(): void {
    this.#source.clear()
    this.#isListed = false
  }

  /** For a user who has left. They may have had their rows wiped, which only Go could tell. */
  forgetStored(): void {
    this.forgetDeliveries()
    this.#stored = undefined
  }

  /** For a wasm that is late: the source's word on a delivered row is then the better. */
  forgetDeliveries(): void {
    for (const [key, row, pending] of this.#exceptions.values()) {
      if (pending) continue
      this.#exceptions.delete(key)
      if (row) this.#stored?.set(key, row)
      else this.#stored?.delete(key)
    }
  }

  /** Resolves once the preview is on screen, or Go has taken over. */
  async showStored({ parts, exceptions }: Preview, getKey: (row: Row) => Key): Promise<void> {
    const stored = new Map<Key, Row>()
    for (const part of parts) for (const row of part) stored.set(getKey(row), row)
    this.#stored = stored
    for (const exception of exceptions) this.#exceptions.set(exception[0], exception)
    if (this.#isCached) this.#source.clear()
    this.areShown = true
    await this.showInSlices()
  }

  /** Shows every key: a few at once, and many over some tasks. `rollsBack` is as in `show`. */
  async showInSlices(rollsBack = false): Promise<void> {
    const keys = this.#keys()
    this.slicing++
    for (let at = 0; at < keys.length; at += SLICE) {
      if (keys.length > SLICE) await nextTask()
      if (!this.hasEnded) this.show(keys.slice(at, at + SLICE), rollsBack)
    }
    this.slicing--
  }

  /** Shows some keys, or all. `rollsBack` takes away the writes that are not saved. */
  show(keys: Key[] = this.#keys(), rollsBack = false): void {
    const changes = keys.filter((key) => rollsBack || !this.written.has(key)).map((key) => this.#shown(key))
    this.#screen.show(changes)
  }

  #keys(): Key[] {
    const layers = [this.#screen.rows, this.saved, this.#exceptions, this.#source, this.#stored]
    const filled = layers.flatMap((layer) => (layer?.size ? [[...layer.keys()]] : []))
    return filled.length === 1 ? (filled[0] as Key[]) : [...new Set(filled.flat())]
  }

  #shown(key: Key): RowChange {
    if (this.saved.has(key)) return [key, this.saved.get(key)]
    return this.#exceptions.get(key) ?? [key, this.#confirmed(key)]
  }

  #confirmed(key: Key): Row | undefined {
    return this.#isListed || this.#source.has(key) ? this.#source.get(key) : this.#stored?.get(key)
  }
}
