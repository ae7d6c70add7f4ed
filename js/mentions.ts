// Finds the values in a write that could be another row's key. Go orders writes by them.
import type { Key, Row } from './types.js'
import { isVirtual, walk } from './values.js'

/** Go hashes only the start of a long key. */
const KEY_START = 256

export class Mentions {
  readonly keys: Set<Key> = new Set()

  add = (value: unknown): void => {
    if (typeof value === 'string') this.keys.add(value.slice(0, KEY_START))
    else if (typeof value === 'number') this.keys.add(value)
  }

  /** Adds all that lies in a row's fields. A field's own name counts only if it is a temp id. */
  addRow(row: Row | undefined): void {
    for (const name in row) {
      if (name.startsWith('temp_')) this.add(name)
      if (!isVirtual(name)) this.#addWithin(row[name])
    }
  }

  /**
   * Adds what a row held before an update. Of the fields that stay, only references
   * near the top count, or each keystroke would store the whole of a large document.
   */
  addReplaced(row: Row, changes: Row): void {
    for (const name in row) {
      const value = row[name]
      if (name in changes) this.#addWithin(value)
      else if (Array.isArray(value) || value instanceof Set) value.forEach(this.add)
      else if (!isVirtual(name)) this.add(value)
    }
  }

  /** Adds a payload's values, and then its field names. It must come first, and returns how many the values are. */
  addPayload(payload: unknown): number {
    walk(payload, (leaf, isName) => isName || this.add(leaf))
    const values = this.keys.size
    walk(payload, this.add)
    return values
  }

  #addWithin(value: unknown): void {
    if (typeof value === 'object') walk(value, this.add)
    else this.add(value)
  }
}
