// Finds the values in a write that could be another row's key. Go orders writes by them.

import { isTempId, tempIdsIn } from '../temp-ids.js'
import type { Key, Row } from '../types.js'
import { isVirtual, walk } from '../values.js'

/** Go hashes only the start of a long key. */
const KEY_START = 256
const KEY_NAME = /(^|_)(id|uuid|key)s?$|(Id|ID|Uuid|UUID|Key)s?$/

export class Mentions {
  readonly keys: Set<Key> = new Set()

  add = (value: unknown): void => {
    if (typeof value === 'string') this.keys.add(value.slice(0, KEY_START))
    else if (typeof value === 'number') this.keys.add(value)
    for (const inside of tempIdsIn(value)) this.keys.add(inside)
  }

  #addTempIds = (value: unknown): void => {
    if (isTempId(value) || tempIdsIn(value).length) this.add(value)
  }

  /** Adds all that lies in a row's fields. A field's own name counts only if it holds a temp id. */
  addRow(row: Row | undefined): void {
    for (const name in row) {
      this.#addTempIds(name)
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

  /**
   * Adds all that is in an action's payload, and first the values that are meant as keys: those of known rows,
   * and those under a name such as `listId` or under none. It comes before any other call, and returns their number.
   */
  addPayload(payload: unknown, isKnown: (value: unknown) => boolean): number {
    let name = 'id'
    walk(payload, (leaf, isName) => {
      if (isName) name = leaf as string
      if (isKnown(leaf) || (!isName && leaf !== '' && KEY_NAME.test(name))) this.add(leaf)
    })
    const keys = this.keys.size
    walk(payload, this.add)
    return keys
  }

  /** Adds only the temp ids in metadata, which must wait for their keys. Nothing else in it orders a write. */
  addMetadata(metadata: unknown): void {
    if (metadata !== undefined) walk(metadata, this.#addTempIds)
  }

  #addWithin(value: unknown): void {
    if (typeof value === 'object') walk(value, this.add)
    else this.add(value)
  }
}
