import { type Collection, createCollection } from '@tanstack/db'
import { revive, type Update } from '../engine/protocol.js'
import { guarded } from '../errors.js'
import type { OutboxEntry } from '../types.js'
import type { SyncParams } from './adapter.js'
import { publish } from './screen.js'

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
      ...entries.map((entry) => ({ type: 'update', value: revive(entry, values) })),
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
