import type { Outbox, OutboxEntry, Row } from '../types.js'

/** A group of Entries that failed as one. Its own fields are those of the first, which the rest failed with. */
export interface Failure extends OutboxEntry {
  /** The first Entry's row, with all that the group wrote to it. An action has none. */
  row?: Row
  entries: OutboxEntry[]
  /** For `discard`. */
  ids: string[]
}

export const NO_FAILURES: readonly Failure[] = []

function failureOf(entries: OutboxEntry[]): Failure {
  const first = entries[0] as OutboxEntry
  let row = first.op && { ...first.original }
  for (const entry of entries) {
    if (row && entry.collection === first.collection && entry.key === first.key)
      row = { ...row, ...entry.row, ...entry.changes }
  }
  return { ...first, row, entries, ids: entries.map(({ id }) => id) }
}

/** Follows an Outbox's failed Entries. It has them listed only while there are any. */
export class FailureList {
  #outbox: Outbox
  #failed = new Map<string, OutboxEntry>()
  #failures = NO_FAILURES

  constructor(outbox: Outbox) {
    this.#outbox = outbox
  }

  read = (): readonly Failure[] => this.#failures

  subscribe = (listener: () => void): (() => void) => {
    let listing: { unsubscribe(): void } | undefined
    const follow = (): void => {
      if (this.#outbox.status.failed) {
        listing ??= this.#list(listener)
      } else if (listing) {
        listing.unsubscribe()
        listing = undefined
        this.#failed.clear()
        this.#regroup()
        listener()
      }
    }
    const stop = this.#outbox.subscribe(follow)
    this.#failed.clear()
    this.#regroup()
    follow()
    return () => {
      stop()
      listing?.unsubscribe()
    }
  }

  #list(listener: () => void): { unsubscribe(): void } {
    return this.#outbox.entries.subscribeChanges(
      (changes) => {
        let hasNews = false
        for (const { type, value } of changes) {
          const isFailed = type !== 'delete' && value.status === 'failed'
          if (isFailed) this.#failed.set(value.id, value)
          if (isFailed || this.#failed.delete(value.id)) hasNews = true
        }
        if (!hasNews) return
        this.#regroup()
        listener()
      },
      { includeInitialState: true },
    )
  }

  /** A group that has not changed stays the same object, so that a memoised component need not render. */
  #regroup(): void {
    const before = new Map(this.#failures.map((failure) => [failure.group, failure]))
    const groups = new Map<string | undefined, OutboxEntry[]>()
    for (const entry of [...this.#failed.values()].sort((a, b) => a.order - b.order)) {
      const entries = groups.get(entry.group) ?? []
      entries.push(entry)
      groups.set(entry.group, entries)
    }
    const failures = Array.from(groups, ([group, entries]) => {
      const known = before.get(group)
      const isSame =
        known?.entries.length === entries.length && entries.every((entry, at) => entry === known.entries[at])
      return isSame ? known : failureOf(entries)
    })
    this.#failures = failures.length ? failures : NO_FAILURES
  }
}
