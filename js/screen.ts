import { guarded } from './engine.js'
import type { RowChange } from './protocol.js'
import type { SyncParams } from './tanstack.js'
import type { Key, Row } from './types.js'

/** The rows of the app's collection, which all reach it through sync. */
export class Screen {
  readonly rows: Map<Key, Row> = new Map()
  #params: SyncParams
  #pending: Row

  constructor(params: SyncParams) {
    this.#params = params
    this.#pending = { $hasPendingWrites: true, $origin: 'local', ...(params.markError && { $synced: false }) }
  }

  /** Shows changes in one commit. */
  show(changes: Iterable<RowChange>): void {
    const { begin, write, commit } = this.#params
    begin()
    for (const [key, row, pending] of changes) {
      if (row) {
        const value = pending ? { ...row, ...this.#pending } : row
        this.rows.set(key, value)
        write({ type: 'update', key, value } as never)
      } else if (this.rows.delete(key)) write({ type: 'delete', key })
    }
    guarded(commit)
  }

  /** Unlike deletes, a truncate applies even while an online-only transaction holds sync back. */
  clear(): void {
    const { begin, truncate, commit } = this.#params
    this.rows.clear()
    begin()
    truncate({ markReady: false })
    guarded(commit)
  }
}
