import { rekey } from '../temp-ids.js'
import type { Key } from '../types.js'

/** The keys that the server gave in place of temp ids, both ways. */
export class Aliases {
  #keys = new Map<Key, Key>()
  /** By `nameOf` a row, since two collections may get the same key. */
  #tempIds = new Map<string, Key>()
  #rows = new Map<Key, string>()

  add(tempId: Key, key: Key, collection: string | undefined): void {
    this.#keys.set(tempId, key)
    if (collection === undefined) return
    this.#tempIds.set(nameOf(collection, key), tempId)
    this.#rows.set(tempId, nameOf(collection, key))
  }

  forget(tempId: Key): void {
    this.#tempIds.delete(this.#rows.get(tempId) ?? '')
    this.#rows.delete(tempId)
    this.#keys.delete(tempId)
  }

  clear(): void {
    this.#keys.clear()
    this.#tempIds.clear()
    this.#rows.clear()
  }

  current(key: Key): Key {
    return rekey(key, this.#keys)
  }

  stable(collection: string, key: Key): Key {
    return (this.#tempIds.size ? this.#tempIds.get(nameOf(collection, key)) : key) ?? key
  }
}

/** Tells rows of all collections apart, and the key 1 from '1'. */
export function nameOf(collection: string, key: Key): string {
  return `${collection.length}${typeof key === 'number' ? '#' : ':'}${collection}${key}`
}
