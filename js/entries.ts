import { type Collection, createCollection } from '@tanstack/db'
import { guarded } from './engine.js'
import { type EntryUpdate, readCause, readSubject, type Update } from './protocol.js'
import { publish } from './screen.js'
import type { SyncParams } from './tanstack.js'
import type { OutboxEntry } from './types.js'

function readEntry(update: EntryUpdate, values: unknown[]): OutboxEntry {
  const { id, status, lane, order, attempts, createdAt, waitingFor, failure } = update
  const entry: OutboxEntry = {
    id,
    status,
    lane,
    order,
    attempts,
    createdAt,
    ...readSubject(update, values[update.value]),
  }
  if (waitingFor) entry.waitingFor = waitingFor
  if (failure)
    entry.error = { code: failure.code, name: 'OutboxError', message: failure.message, ...readCause(failure, values) }
  return entry
}

/** The read-only collection of Entries. Go lists them only while it syncs. */
export class EntryList {
  params: SyncParams | undefined
  #collection: Collection<OutboxEntry, string> | undefined
  #watch: (on: boolean) => void

  constructor(watch: (on: boolean) => void) {
    this.#watch = watch
  }

  get collection(): Collection<OutboxEntry, string> {
    this.#collection ??= createCollection<OutboxEntry, string>({
      getKey: (entry) => entry.id,
      compare: (a, b) => a.order - b.order,
      sync: {
        rowUpdateMode: 'full',
        sync: (params) => {
          this.params = params as unknown as SyncParams
          this.#watch(true)
          return () => {
            this.params = undefined
            this.#watch(false)
          }
        },
      },
    })
    return this.#collection
  }

  update({ entries = [], removed = [], listed }: Update, values: unknown[]): void {
    if (!this.params) return
    publish(this.params, [
      ...entries.map((entry) => ({ type: 'update', value: readEntry(entry, values) })),
      ...removed.map((key) => ({ type: 'delete', key })),
    ])
    if (listed) guarded(this.params.markReady)
  }

  /** Starts again, for another user. */
  restart(): void {
    if (!this.params) return
    publish(this.params)
    this.#watch(true)
  }
}
