// Calls the app's handlers. The Outbox does so in the same way whether it is enabled or not.

import type { BatchWrite, CollectionHandlers, Flight, Key, Op, OutboxOptions, Row } from '../types.js'
import { isPlain, serverRow } from '../values.js'
import { createFetch } from './fetch.js'
import { Judge, type Outcome } from './outcome.js'
import type { Failed } from './problem.js'
import { insertedKey, keyOf, type Target } from './reply.js'
import { createRequest } from './request.js'
import { fitReply } from './stored-row.js'
import { type Sender, Traffic } from './traffic.js'

export type Write = BatchWrite<Row, Key>
export type ActionHandler = (payload: never, flight: Flight) => unknown

/** What a collection needs in order to send a write and read the reply. */
export interface Route extends CollectionHandlers {
  getKey(row: Row): Key
}

/** What one call of a handler needs, beside its writes. */
export interface Call extends Sender, Pick<Flight, 'attempt' | 'metadata'>, Pick<OutboxOptions, 'classify'> {}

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
}

export const HANDLER: Record<Op, 'onInsert' | 'onUpdate' | 'onDelete'> = {
  insert: 'onInsert',
  update: 'onUpdate',
  delete: 'onDelete',
}

function begin(call: Call, writes: Write[] = []): { flight: Flight; judge: Judge } {
  const { id, attempt, user, signal, metadata, classify } = call
  const removed = writes.flatMap(({ changes = {} }) =>
    Object.keys(changes).filter((name) => changes[name] === undefined),
  )
  const traffic = new Traffic(call)
  const request = createRequest(traffic, removed)
  const fetch = createFetch(traffic)
  return { flight: { id, attempt, user, signal, metadata, request, fetch }, judge: new Judge(traffic, classify) }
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
  const { flight, judge } = begin(call, writes)
  const targets = writes.map((write) => targetOf(route, write))
  if (route.onBatch) {
    const outcome = await judge.batch(() => route.onBatch?.(writes, flight), targets)
    if (!Array.isArray(outcome)) return { failed: outcome.failed, results: [], txid: judge.txid }
    return { results: outcome.map((item, at) => resultOf(targets[at] as Target, item)) }
  }
  const { id: _, op, ...write } = writes[0] as Write
  const handler = route[HANDLER[op]] as (write: object) => unknown
  const outcome = await judge.single(() => handler({ ...write, ...flight }), targets)
  return outcome.failed
    ? { failed: outcome.failed, results: [] }
    : { results: [resultOf(targets[0] as Target, outcome)], txid: judge.txid }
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
  const { flight, judge } = begin(call)
  const { failed, row } = await judge.action(() => handler(payload as never, flight), actionTargets(rows, payload))
  const inserting = rows.find(({ inserted }) => inserted)
  return { failed, results: row && inserting ? [{ key: insertedKey(inserting, row) }] : [], txid: judge.txid }
}

/** A row's stamp, if it has one. A partial row may lack what rowVersion reads. */
export function versionOf(route: Route, row: Row | undefined): unknown {
  try {
    return row && route.rowVersion?.(row)
  } catch {
    return undefined
  }
}
