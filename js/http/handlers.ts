// Calls the app's handlers. The Outbox does so in the same way whether it is enabled or not.

import { invalid } from '../errors.js'
import { isTempId } from '../temp-ids.js'
import type { BatchWrite, CollectionFlight, Flight, HandlerOptions, Key, Op, OutboxOptions, Row } from '../types.js'
import { isPlain, serverRow } from '../values.js'
import { createFetch } from './fetch.js'
import { Judge, type Outcome } from './outcome.js'
import type { Failed } from './problem.js'
import { insertedKey, keyOf, readReturned, type Target } from './reply.js'
import { createRequest } from './request.js'
import { fitReply } from './stored-row.js'
import { type Sender, Traffic } from './traffic.js'

export type Write = BatchWrite<Row, Key>
export type ActionHandler = (payload: never, flight: Flight) => unknown

/** What a collection needs in order to send a write and read the reply. */
export interface Route extends HandlerOptions {
  getKey(row: Row): Key
}

/** What one call of a handler needs, beside its writes. */
export interface Call
  extends Sender,
    Pick<Flight, 'attempt' | 'metadata' | 'collection'>,
    Pick<OutboxOptions, 'classify'> {}

/** How one write ended. A delivered one may have the row that the server stored. */
export interface Result extends Outcome {
  key?: Key
  /** The row lacks some of the fields, and is to be laid over the write. */
  partial?: boolean
}

/** How a call ended: it failed as a whole, or has a Result for each write. With neither, all are delivered. */
export interface Sent {
  failed?: Failed
  results: Result[]
  /** The server's transaction, as JSON text, if the handler returned one. */
  txid?: string
  /** The keys that the handler has named, by temp id. */
  aliases: Map<Key, Key>
}

export const HANDLER: Record<Op, 'onInsert' | 'onUpdate' | 'onDelete'> = {
  insert: 'onInsert',
  update: 'onUpdate',
  delete: 'onDelete',
}

function begin(call: Call, writes: Write[] = []): { flight: CollectionFlight; judge: Judge; aliases: Map<Key, Key> } {
  const { id, attempt, user, signal, metadata, collection, classify } = call
  const removed = writes.flatMap(({ changes = {} }) =>
    Object.keys(changes).filter((name) => changes[name] === undefined),
  )
  const traffic = new Traffic(call)
  const request = createRequest(traffic, removed)
  const fetch = createFetch(traffic)
  const aliases = new Map<Key, Key>()
  const alias = (tempId: Key, key: Key): void => {
    if (!isTempId(tempId)) throw invalid(`flight.alias was given ${tempId}, which is no temp id.`)
    if (typeof key !== 'string' && !Number.isFinite(key))
      throw invalid(`flight.alias was given ${key} as the key of ${tempId}.`)
    aliases.set(tempId, key)
  }
  const progress = (sent: number, total: number): void => {
    if (!(sent >= 0 && total >= 0))
      throw invalid(`flight.progress was given ${sent} of ${total}. Give it two counts of bytes.`)
    call.progress?.(sent, total)
  }
  const flight = {
    id,
    attempt,
    user,
    signal,
    metadata,
    collection,
    request,
    fetch,
    alias,
    progress,
  } as CollectionFlight
  return { flight, judge: new Judge(traffic, classify), aliases }
}

function targetOf({ getKey }: Route, { op, key, row, original, changes }: Write): Target {
  return { key, getKey, isDelete: op === 'delete', written: { ...original, ...changes, ...row } }
}

function resultOf(target: Target, { failed, row }: Outcome): Result {
  if (!row) return { failed }
  const fitted = fitReply(row, target.written ?? {}, target.key)
  return { key: keyOf(target, row), row: serverRow(fitted.row), partial: fitted.partial }
}

export async function sendWrites(route: Route, writes: Write[], call: Call): Promise<Sent> {
  const { flight, judge, aliases } = begin(call, writes)
  const targets = writes.map((write) => targetOf(route, write))
  if (route.onBatch) {
    const outcome = await judge.batch(() => route.onBatch?.(writes, flight), targets)
    if (!Array.isArray(outcome)) return { failed: outcome.failed, results: [], txid: judge.txid, aliases }
    return { results: outcome.map((item, at) => resultOf(targets[at] as Target, item)), aliases }
  }
  const { id: _, op, ...write } = writes[0] as Write
  const handler = route[HANDLER[op]] as (write: object) => unknown
  const outcome = await judge.single(() => handler({ ...write, ...flight }), targets)
  return outcome.failed
    ? { failed: outcome.failed, results: [], aliases }
    : { results: [resultOf(targets[0] as Target, outcome)], txid: judge.txid, aliases }
}

/** Calls a route's `read`. With neither a row nor a failure, the row is gone. */
export async function readRow(route: Route, key: Key, call: Call): Promise<{ row?: Row; failures: unknown[] }> {
  const target = { key, getKey: route.getKey }
  try {
    const returned = await route.read?.(key, begin(call).flight)
    const { row, failures } = await readReturned(returned, [target], false)
    if (failures.length || returned === undefined || returned === null) return { failures }
    if (row && keyOf(target, row) === key) return { row, failures }
    return {
      failures: [invalid(`read returned no row with the key ${key}. Return the row, or undefined if it is gone.`)],
    }
  } catch (thrown) {
    return { failures: [thrown] }
  }
}

/** A reply that has a key and repeats the payload is what the action made, whatever its other fields. */
function actionTargets(rows: Target[], payload: unknown): Target[] {
  const fields = isPlain(payload) ? payload : {}
  const written: Row = Object.assign({}, ...Object.values(fields).filter(isPlain), fields)
  const text = typeof payload === 'string' && payload ? payload : undefined
  const targets = rows.length > 0 ? rows : [{ getKey: (row: Row) => row.id as Key }]
  return targets.map((target) => ({ ...target, written, text }))
}

export async function sendAction(handler: ActionHandler, payload: unknown, rows: Target[], call: Call): Promise<Sent> {
  const { flight, judge, aliases } = begin(call)
  const { failed, row } = await judge.action(() => handler(payload as never, flight), actionTargets(rows, payload))
  const inserting = rows.find(({ inserted }) => inserted)
  return { failed, results: row && inserting ? [{ key: insertedKey(inserting, row) }] : [], txid: judge.txid, aliases }
}

/** A row's stamp, if it has one. A partial row may lack what rowVersion reads. */
export function versionOf(route: Route, row: Row | undefined): unknown {
  try {
    return row && route.rowVersion?.(row)
  } catch {
    return undefined
  }
}
