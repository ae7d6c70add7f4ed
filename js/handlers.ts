import { createRequest, readReply, refusePage } from './request.js'
import type { BatchWrite, CollectionHandlers, Flight, Key, Op, Row } from './types.js'
import { isPlain, serverRow } from './values.js'

export type Write = BatchWrite<Row, Key>

/** What a collection needs in order to send a write and read the reply. */
export interface Route extends CollectionHandlers {
  getKey(row: Row): Key
  canRefetch: boolean
}

/** What a handler returned for one write. */
export interface Returned {
  error?: unknown
  key?: Key
  row?: Row
}

export const HANDLER: Record<Op, 'onInsert' | 'onUpdate' | 'onDelete'> = {
  insert: 'onInsert',
  update: 'onUpdate',
  delete: 'onDelete',
}

export function createFlight(flight: Omit<Flight, 'request'>, writes: Write[] = []): Flight {
  const removed = writes.flatMap(({ changes = {} }) =>
    Object.keys(changes).filter((name) => changes[name] === undefined),
  )
  return { ...flight, request: createRequest(flight, removed) }
}

/** A handler may return what fetch, ky or axios gave it. That must not hide a failure. */
export async function unwrap(returned: unknown, isDelete = false): Promise<unknown> {
  if (returned instanceof Response) return readReply(returned, isDelete)
  const fromAxios = isPlain(returned) && 'statusText' in returned && 'config' in returned && 'data' in returned
  const body = fromAxios ? returned.data : returned
  refusePage('', body)
  return body
}

/** A reply counts as the stored row only if it has a key: `{ ok: true }` does not. */
function asRow(route: Route, reply: unknown): Returned {
  if (reply instanceof Error) return { error: reply }
  try {
    const key = typeof reply === 'object' && reply !== null ? route.getKey(reply as Row) : undefined
    if (Number.isFinite(key) || (typeof key === 'string' && !/(^|[^a-z])undefined($|[^a-z])/.test(key))) {
      return { key, row: serverRow(reply as Row) }
    }
  } catch {
    // getKey was written for rows, and this is something else.
  }
  return {}
}

/** Calls a collection's handler. Returns nothing, or a result for each write. */
export async function sendWrites(route: Route, writes: Write[], flight: Flight): Promise<Returned[]> {
  if (route.onBatch) {
    const replies = await unwrap(await route.onBatch(writes, flight))
    return Array.isArray(replies) ? Array.from(replies, (reply) => asRow(route, reply)) : []
  }
  const { id: _, op, ...write } = writes[0] as Write
  const handler = route[HANDLER[op]] as (write: object) => unknown
  return [asRow(route, await unwrap(await handler({ ...write, ...flight }), op === 'delete'))]
}

/** A row's stamp, if it has one. A partial row may lack what rowVersion reads. */
export function versionOf(route: Route, row: Row | undefined): unknown {
  try {
    return row && route.rowVersion?.(row)
  } catch {
    return undefined
  }
}
