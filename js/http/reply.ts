// Reads what a handler returned: the failures in it, or else the row that the server stored.
import type { Key, Row } from '../types.js'
import { isPlain } from '../values.js'
import { isPage, isSuccess, type Loose, noteReceived, peek } from './body.js'
import { finished, readResult } from './clients.js'

/** A row that a Flight changes. */
export interface Target {
  /** An action that changes no row has none. */
  key?: Key
  getKey(row: Row): Key
  /** The row as this device has it. An action's is not known, so the fields of its payload stand in. */
  written?: Row
  /** The row that an action inserts, if that is its only one with a temp id. */
  inserted?: Row | undefined
  /** An action's payload, if that is only a string. Any field may repeat it. */
  text?: string
  /** The write is a delete. An action is none, whatever it removes. */
  isDelete?: boolean
}

export interface Reading {
  failures: unknown[]
  /** Beside the failures, something went well. */
  partial?: boolean
  row?: Row
}

/** A reply, out of its client's envelope. */
interface Reply {
  body: unknown
  /** It is, or lies in, a 207: a report on each write. */
  isReport: boolean
}

interface List {
  items: unknown[]
  isReport: boolean
}

const DEPTH_LIMIT = 4
/** A failure may have the same value in these as a row, by chance. */
const FAILURE_FIELDS = ['errors', 'ok', 'success', 'status', 'statusCode']

function isObject(value: unknown): value is Loose {
  return typeof value === 'object' && value !== null
}

/** A reply counts as a row only if it has a key: `{ ok: true }` does not. */
export function keyOf({ getKey }: Pick<Target, 'getKey'>, body: Loose): Key | undefined {
  try {
    const key = getKey(body)
    const isKey = typeof key === 'string' ? !/(^|[^a-z])undefined($|[^a-z])/.test(key) : Number.isFinite(key)
    return isKey ? key : undefined
  } catch {
    // getKey was written for rows, and this is something else.
    return undefined
  }
}

/** A getKey that gives every object the same key proves nothing. */
function hasOwnKey(body: Loose, target: Target): boolean {
  return keyOf(target, body) === target.key && keyOf(target, {}) !== target.key
}

/** Whether a body repeats a value of the written row, other than its key. */
function echoes(body: Loose, target: Target): boolean {
  const { written = {}, text, key } = target
  const keys = [key, keyOf(target, body)]
  return Object.entries(body).some(([name, value]) => {
    if (value === null || value === undefined || keys.includes(value) || FAILURE_FIELDS.includes(name)) return false
    // Of an `error`, only the very words are telling.
    if (name === 'error' && !(value && typeof value === 'string')) return false
    return value === (text ?? written[name])
  })
}

/**
 * The key that an action's reply gives to its temp row. An action may answer with any row,
 * so the reply must have every field of the inserted one, and repeat one of its values.
 */
export function insertedKey(target: Target, body: Loose): Key | undefined {
  const { key, getKey, inserted = {} } = target
  const hasEveryField = Object.keys(inserted).every((name) => inserted[name] === undefined || name in body)
  return hasEveryField && echoes(body, { key, getKey, written: inserted }) ? keyOf(target, body) : undefined
}

function isRowOf(body: Loose, target: Target): boolean {
  return hasOwnKey(body, target) || (keyOf(target, body) !== undefined && echoes(body, target))
}

function holdsSomething(value: unknown): boolean {
  return Array.isArray(value) || isPlain(value) ? Object.keys(value).length > 0 : !!value
}

function statusIn({ status, statusCode }: Loose): number | undefined {
  return [status, statusCode].map(Number).find((number) => number >= 100 && number < 600)
}

function showsFailure(body: Loose): boolean {
  if (holdsSomething(body.error) || holdsSomething(body.errors)) return true
  if (body.ok === false || body.success === false) return true
  // The two words are JSend's.
  return (statusIn(body) ?? 0) >= 400 || body.status === 'error' || body.status === 'fail'
}

/** Words that are a row's state anywhere but in a report. */
function reportsFailure(item: Loose, targets: Target[]): boolean {
  const isOwnState = targets.some(({ written }) => written?.status === item.status)
  return !isOwnState && ['failed', 'failure', 'rejected'].includes(item.status)
}

/** Takes a reply out of its envelope. A failure is thrown, just as it was returned. */
async function unwrap(returned: unknown, targets: Target[], isReport: boolean): Promise<Reply> {
  const value = await finished(await returned)
  if (value instanceof Error || isPage(value)) throw value
  if (isPlain(value) && Object.keys(value).length === 2) {
    if (value.status === 'rejected' && 'reason' in value) throw value.reason
    if (value.status === 'fulfilled' && 'value' in value) return unwrap(value.value, targets, isReport)
  }
  const result = readResult(value)
  // A row may have the very fields of a client's result.
  const isRow = isPlain(value) && !!result && !result.hasRequestId && targets.some((target) => hasOwnKey(value, target))
  if (!result || isRow) return { body: value, isReport }
  const { status = 200, error, unread, headers } = result
  if (error || !isSuccess(status)) throw value
  const body = result.body ?? (unread && (await peek(unread)))
  if (isPage(body, headers)) throw value
  noteReceived(body)
  // The body may have an envelope of its own, as JSON-RPC's has.
  return unwrap(body, targets, isReport || status === 207)
}

/** Knows a 207 by an item, where the handler has parsed it and the status is lost. A stored row repeats what was written. */
function isFailedItem(item: unknown, targets: Target[]): boolean {
  if (!isPlain(item) || readResult(item)) return false
  const status = statusIn(item) ?? 0
  return status >= 400 && !targets.some((target) => echoes(item, target) || statusIn(target.written ?? {}) === status)
}

function findList({ body, isReport }: Reply, targets: Target[]): unknown[] | undefined {
  if (Array.isArray(body)) return body
  if (!isPlain(body) || showsFailure(body)) return undefined
  const lists: unknown[][] = Object.values(body).filter(holdsSomething).filter(Array.isArray)
  return lists.find((list) => {
    if (isReport || list === body.data) return true
    // Any other list may be mere data, unless it could be one of results and shows a failure.
    const mayBeResults = list === body.results || list.length === targets.length
    return mayBeResults && list.some((item) => isPlain(item) && showsFailure(item))
  })
}

/** The list in a reply. A report has one, whatever it calls it. */
function listIn(reply: Reply, targets: Target[]): List | undefined {
  const items = findList(reply, targets)
  return items && { items, isReport: reply.isReport || items.some((item) => isFailedItem(item, targets)) }
}

/** GraphQL and Connect put the row under a name, and often only a part of it, which must not replace the whole. */
function namedRow(body: Loose, [target]: Target[]): Row | undefined {
  const [row, other] = Object.values(body).filter(isObject)
  if (!row || other || !target?.written || !isRowOf(row, target)) return undefined
  return Object.keys(target.written).every((name) => name in row) ? row : undefined
}

async function readList({ items, isReport }: List, targets: Target[], depth: number): Promise<Reading> {
  const readings = await Promise.all(items.map((item) => readReturned(item, targets, isReport, depth + 1)))
  return {
    failures: readings.flatMap(({ failures }) => failures),
    partial: readings.some(({ failures, partial }) => partial || failures.length === 0),
    row: readings.length === 1 ? readings[0]?.row : undefined,
  }
}

async function readBody(reply: Reply, targets: Target[], depth: number): Promise<Reading> {
  const { body, isReport } = reply
  if (!isObject(body) || depth > DEPTH_LIMIT) return { failures: [] }
  if (showsFailure(body) || (isReport && reportsFailure(body, targets))) {
    const isRow = !isReport && targets.some((target) => isRowOf(body, target))
    return isRow ? { failures: [], row: body } : { failures: [body] }
  }
  const [target] = targets
  // An item of a report names its row, and is not that row.
  const isItem = isReport && ('status' in body || 'statusCode' in body || 'ok' in body)
  const mayBeRow = !isItem && target?.key !== undefined
  if (target && keyOf(target, body) !== undefined && (mayBeRow || echoes(body, target))) {
    const isAroundRow = isObject(body.data) && hasOwnKey(body.data, target) && !hasOwnKey(body, target)
    return { failures: [], row: isAroundRow ? body.data : body }
  }
  const list = listIn(reply, targets)
  if (list) return readList(list, targets, depth)
  const inner = isItem ? (body.body ?? body.row ?? body.data) : body.data
  if (isObject(inner)) return readReturned(inner, targets, false, depth + 1)
  return { failures: [], row: namedRow(body, targets) }
}

/** Reads what was returned for one write or action. */
export async function readReturned(
  returned: unknown,
  targets: Target[],
  isReport: boolean,
  depth = 0,
): Promise<Reading> {
  try {
    return await readBody(await unwrap(returned, targets, isReport), targets, depth)
  } catch (failure) {
    return { failures: [failure] }
  }
}

/** Reads what `onBatch` returned: a Reading for each item of its list, or else one for the whole. */
export async function readBatch(returned: unknown, targets: Target[], isReport: boolean): Promise<Reading | Reading[]> {
  try {
    const reply = await unwrap(returned, targets, isReport)
    const list = listIn(reply, targets)
    if (!list) return { ...(await readBody(reply, targets, 0)), row: undefined }
    return await Promise.all(
      Array.from(list.items, (item, at) => readReturned(item, targets.slice(at, at + 1), list.isReport)),
    )
  } catch (failure) {
    return { failures: [failure] }
  }
}
