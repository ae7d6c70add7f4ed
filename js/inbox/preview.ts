// Reads the rows that a page can show before its wasm runs. outbox/internal/preview decides what they are.
import { type RowChange, type RowList, readRows, type Update } from '../engine/protocol.js'
import { fromStored } from '../instances.js'
import type { Row, WriteState } from '../types.js'
import { FORMAT } from './record.js'

export interface Preview {
  /** The rows of each Part. Of two with one key, the later counts. */
  parts: Row[][]
  /** These replace some of those rows, add to them or remove them. */
  exceptions: RowChange[]
  /** One for each exception. */
  states: WriteState[]
  aliases: NonNullable<Update['aliases']>
}

/** See idbstore/previews.go. */
interface StoredPreview extends Pick<Preview, 'states' | 'aliases'> {
  format: number
  version: number
  parts: [name: string, rows: number][]
  rows: RowList
  values: unknown[]
}

export type PreviewKey = [position: number, collection: string, query: string]

function resultOf<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = (): void => resolve(request.result)
    request.onerror = (): void => reject(request.error)
  })
}

export async function readPreview(
  database: IDBDatabase,
  key: PreviewKey,
  version: number,
): Promise<Preview | undefined> {
  const log = database.transaction('log').objectStore('log')
  const stored: StoredPreview | undefined = await resultOf(log.get(['preview', ...key]))
  if (stored?.format !== FORMAT || stored.version !== version) return undefined
  const parts = await Promise.all(stored.parts.map(([name]) => resultOf(log.get(name))))
  // Only Go reads files.
  if (parts.some((part) => !part || part.files)) return undefined
  return {
    parts: stored.parts.map(([, rows], at) => parts[at].values.slice(0, rows).map(fromStored)),
    exceptions: readRows(
      stored.rows,
      stored.values.map((value) => fromStored(value)),
    ),
    states: stored.states,
    aliases: stored.aliases,
  }
}
