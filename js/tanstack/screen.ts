import type { RowChange } from '../engine/protocol.js'
import { guarded } from '../errors.js'
import type { Key, Row } from '../types.js'
import type { SyncParams } from './adapter.js'

/** The rows of the app's collection, which all reach it through sync. */
export class Screen {
  readonly rows: Map<Key, Row> = new Map()
  #params: SyncParams
  #pending: Row
  #staged: object[] = []

  constructor(params: SyncParams) {
    this.#params = params
    this.#pending = { $hasPendingWrites: true, $origin: 'local', ...(params.markError && { $synced: false }) }
  }

  /** Notes a change, which the next `show` passes on to TanStack. */
  stage(key: Key, row: Row | undefined, pending?: boolean, changes?: Row): void {
    if (row) {
      const value = pending ? { ...row, ...changes, ...this.#pending } : row
      if (this.rows.get(key) === value) return
      this.rows.set(key, value)
      this.#staged.push({ type: 'update', key, value })
    } else if (this.rows.delete(key)) this.#staged.push({ type: 'delete', key })
  }

  /** Shows changes in one commit. */
  show(changes: RowChange[] = []): void {
    for (const change of changes) this.stage(...change)
    publish(this.#params, this.#staged.splice(0))
  }

  clear(): void {
    this.rows.clear()
    this.#staged = []
    publish(this.#params)
  }
}

/**
 * Writes sync messages in one commit or, given none, empties the collection. Unlike
 * deletes, a truncate applies even while an online-only transaction holds sync back.
 */
export function publish({ begin, write, truncate, commit }: SyncParams, messages?: object[]): void {
  if (messages?.length === 0) return
  begin()
  if (!messages) truncate({ markReady: false })
  for (const message of messages ?? []) write(message as never)
  guarded(commit)
}
