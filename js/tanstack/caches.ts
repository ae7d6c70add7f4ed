import type { Config } from './adapter.js'

/** By name, the only user that this page's Outboxes have had, or undefined once the caches have changed hands. */
const soleUsers = new Map<string, string | null | undefined>()

/**
 * Knows which query caches may hold another user's rows. A source does not show its QueryClient,
 * so a cache is emptied by running the source and stopping it.
 */
export class QueryCaches {
  #name: string
  /** The sources whose caches were emptied since they last changed hands. Undefined if they never have. */
  #emptied: WeakSet<Config> | undefined

  constructor(name: string) {
    this.#name = name
  }

  get changedHands(): boolean {
    return !!this.#emptied
  }

  /** An earlier Outbox of this page may have left rows behind. */
  openFor(user: string | null): void {
    if (!soleUsers.has(this.#name)) soleUsers.set(this.#name, user)
    else if (soleUsers.get(this.#name) !== user) this.changeHands()
  }

  /** What was fetched so far, or is on its way, is not for whoever comes next. */
  changeHands(): void {
    this.#emptied = new WeakSet()
    soleUsers.set(this.#name, undefined)
  }

  mustEmpty(source: Config): boolean {
    return !!this.#emptied && !this.#emptied.has(source)
  }

  noteEmptied(source: Config): void {
    this.#emptied?.add(source)
  }
}
