// `utils.stateOf`, `currentKey` and `stableKey`, and the subscriptions to them.
import type { PendingMutation } from '@tanstack/db'
import { guarded } from '../errors.js'
import { isTempId, tempIdsIn } from '../temp-ids.js'
import type { Key, RowUtils, WriteState } from '../types.js'
import { Aliases, nameOf } from './aliases.js'

/** What knows of the writes that are stored. It calls `touch` for the rows that it is told to watch. */
export interface StoredStates {
  stateOf(collection: string, key: Key): WriteState
  watch(collection: string, key: Key, on: boolean): void
}

interface Subscription {
  collection: string
  /** As the app gave it. */
  given: Key
  /** What that has become, and is watched under. */
  key: Key
  /** Calls the listener, if there is news for it. */
  tell(): void
}

export class RowStates {
  readonly aliases: Aliases = new Aliases()
  #stored: StoredStates
  #whileHeld: WriteState
  /** By row, how many writes to it are held. */
  #held = new Map<string, number>()
  /** The rows with writes in the inbox or in a preview, until Go can tell their state. */
  #early = new Map<string, { collection: string; key: Key; state: WriteState }>()
  #subscriptions = new Map<string, Set<Subscription>>()
  /** Those whose key may yet change. */
  #provisional = new Set<Subscription>()
  #due = new Set<Subscription>()

  constructor(stored: StoredStates, whileHeld: WriteState) {
    this.#stored = stored
    this.#whileHeld = whileHeld
  }

  utilsOf(collection: string): RowUtils<Key> {
    const currentKey = (key: Key): Key => this.aliases.current(key)
    const stateOf = (key: Key): WriteState => this.#stateOf(collection, currentKey(key))
    return {
      currentKey,
      stateOf,
      stableKey: (key) => this.aliases.stable(collection, key),
      subscribeKey: (key, listener) => this.#subscribe(collection, key, currentKey, listener),
      subscribeState: (key, listener) => this.#subscribe(collection, key, stateOf, listener),
    }
  }

  #stateOf(collection: string, key: Key): WriteState {
    const isHeld = (as: Key): boolean => this.#held.has(nameOf(collection, as))
    if (isHeld(key) || isHeld(this.aliases.stable(collection, key))) return this.#whileHeld
    return this.#early.get(nameOf(collection, key))?.state ?? this.#stored.stateOf(collection, key)
  }

  noteEarly(collection: string, key: Key, state: WriteState): void {
    const name = nameOf(collection, key)
    if (state === 'synced' || this.#early.get(name)?.state === 'failed') return
    this.#early.set(name, { collection, key, state })
    this.touch(collection, key)
  }

  forgetEarly(): void {
    for (const { collection, key } of this.#early.values()) this.touch(collection, key)
    this.#early.clear()
  }

  /** Counts writes that are not stored, until the function that it returns is first called. */
  hold(mutations: readonly PendingMutation[]): () => void {
    const held = this.#held
    const count = (step: number): void => {
      for (const { collection, key } of mutations) {
        const name = nameOf(collection.id, key)
        const total = (held.get(name) ?? 0) + step
        if (total) held.set(name, total)
        else held.delete(name)
        this.touch(collection.id, key)
      }
    }
    count(1)
    return () => {
      count(-1)
      mutations = []
    }
  }

  /** Follows a change in a row's Entries. */
  touch(collection: string, key: Key): void {
    if (!this.#subscriptions.size) return
    const subscriptions = this.#subscriptions.get(nameOf(collection, this.aliases.current(key)))
    for (const subscription of subscriptions ?? []) this.#tellSoon(subscription)
  }

  /** Follows a change in `aliases`. */
  followAliases(): void {
    for (const subscription of this.#provisional) {
      const key = this.aliases.current(subscription.given)
      if (key === subscription.key) continue
      this.#leave(subscription)
      subscription.key = key
      this.#join(subscription)
      this.#tellSoon(subscription)
    }
  }

  /** Starts again, for another user. */
  restart(): void {
    this.#held = new Map()
    this.#early.clear()
    this.aliases.clear()
    this.followAliases()
    for (const subscription of [...this.#subscriptions.values()].flatMap((ofRow) => [...ofRow])) {
      this.#stored.watch(subscription.collection, subscription.key, true)
      this.#tellSoon(subscription)
    }
  }

  #subscribe<T>(collection: string, given: Key, read: (key: Key) => T, listener: (value: T) => void): () => void {
    let told = read(given)
    const tell = (): void => {
      const value = read(given)
      if (value === told) return
      told = value
      listener(value)
    }
    const subscription = { collection, given, key: this.aliases.current(given), tell }
    if (isTempId(given) || tempIdsIn(given).length) this.#provisional.add(subscription)
    this.#join(subscription)
    // The state may change before the watch has begun.
    this.#tellSoon(subscription)
    return () => {
      this.#leave(subscription)
      this.#provisional.delete(subscription)
      this.#due.delete(subscription)
    }
  }

  #join(subscription: Subscription): void {
    const { collection, key } = subscription
    const ofRow = this.#subscriptions.get(nameOf(collection, key)) ?? new Set()
    if (!ofRow.size) this.#stored.watch(collection, key, true)
    this.#subscriptions.set(nameOf(collection, key), ofRow.add(subscription))
  }

  #leave(subscription: Subscription): void {
    const { collection, key } = subscription
    const ofRow = this.#subscriptions.get(nameOf(collection, key))
    if (!ofRow?.delete(subscription) || ofRow.size) return
    this.#subscriptions.delete(nameOf(collection, key))
    this.#stored.watch(collection, key, false)
  }

  /** Listeners run once the write or the Update that is under way is whole. */
  #tellSoon(subscription: Subscription): void {
    if (!this.#due.size) queueMicrotask(() => this.#tell())
    this.#due.add(subscription)
  }

  #tell(): void {
    for (const subscription of this.#due) {
      this.#due.delete(subscription)
      guarded(subscription.tell)
    }
  }
}
