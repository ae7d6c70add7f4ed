// What crosses the bridge. In internal/bridge, reader.go reads a Message and writer.go writes an Update.
import { OutboxError, type OutboxErrorCode } from '../errors.js'
import type { Blocked, Key, Row } from '../types.js'
import { storable, volatile } from '../values.js'
import type { Notices } from './notices.js'

export type Command =
  | 'open'
  | 'takeOver'
  | 'submit'
  | 'await'
  | 'land'
  | 'progress'
  | 'checked'
  | 'ingest'
  | 'handle'
  | 'attach'
  | 'detach'
  | 'sourceReady'
  | 'sourceFailed'
  | 'restartSource'
  | 'synced'
  | 'want'
  | 'unwant'
  | 'watch'
  | 'online'
  | 'retry'
  | 'discard'
  | 'flush'
  | 'reset'
  | 'claim'
  | 'close'
  | 'adopt'
  | 'renewed'
  | 'resetRows'
  | 'describe'
  | 'correct'
  | 'undo'
  | 'watchRow'
  | 'found'
  | 'readFailed'
  | 'answer'

/**
 * Go holds names and keys as JSON text, which keeps any string whole and 1 apart from "1".
 * A write's key and mentions are put as they are: Go takes their text from the Message's.
 */
export const encode: (name: Key | null) => string = JSON.stringify
export const decode: (text: string) => Key = JSON.parse

/** What a handler threw, or the failure that it returned, in the one shape that outbox/internal/judge decides on. */
export interface Problem {
  name: string
  message: string
  /** The HTTP status, or the one that a client's own code stands for. */
  status?: number
  /** What it means, whatever its status. */
  kind?: 'unreachable' | 'unauthorized' | 'refused'
  /** Milliseconds. 1 or more wherever there was a Retry-After. */
  retryAfter?: number
  body?: unknown
  /** The Link header and the body, as text. */
  excerpt?: string
  /** Another of the handler's requests was applied, or may have been. */
  partial?: boolean
  /** The handler may have made several requests, and none was seen. */
  unseen?: boolean
  /** The `headers` option failed, and none of the handler's writes left. */
  withheld?: boolean
  /** The numbers of the handler's requests that got a 4xx. */
  refused?: number[]
}

/** An Entry before it is stored, apart from its writes. See Draft in outbox/internal/model. */
interface Draft {
  action?: string
  payload?: unknown
  original?: Row
  lane: string
  solo: boolean
  unordered?: boolean
  keepFailed?: boolean
  metadata: unknown
  size: { bytes: number; fileBytes: number }
  inPayload?: number
  mentions: Set<Key>
}

const TEXT_LIMIT = 2000
const LARGEST_INT = 2 ** 31 - 1

/** Go reads only whole numbers from 0 up. */
export function whole(number = 0): number {
  return Math.min(Math.max(Math.ceil(number) || 0, 0), LARGEST_INT)
}

/** Fields, and the values that they refer to. */
export class Message {
  /** They become text in one call as they cross, which costs far less than a call for each write. */
  fields: unknown[] = []
  values: unknown[] = []

  get text(): string {
    return JSON.stringify(this.fields)
  }

  put(...fields: (string | number | boolean | undefined)[]): this {
    this.fields.push(...fields)
    return this
  }

  value(value: unknown): this {
    if (value !== undefined) this.values.push(value)
    return this.put(value !== undefined)
  }

  list(keys: Set<Key>): this {
    this.put(keys.size)
    for (const key of keys) this.fields.push(key)
    return this
  }

  draft(draft: Draft): this {
    this.put(draft.action).value(draft.payload).value(draft.original)
    this.put(draft.lane, draft.solo, !!draft.unordered, !!draft.keepFailed).value(draft.metadata)
    return this.put(draft.size.bytes, draft.size.fileBytes, draft.inPayload ?? 0).list(draft.mentions)
  }

  storedRow(key: Key | undefined, row: Row | undefined, version: unknown, partial = false): this {
    this.put(key === undefined ? '' : encode(key)).value(row)
    return this.put(`${version instanceof Date ? +version : (version ?? '')}`, volatile.has(row as Row), partial)
  }

  problem(problem: Problem | undefined): this {
    if (!problem) return this.put(false)
    const { name, message, status, kind, retryAfter, body, excerpt = '', partial, unseen, refused = [] } = problem
    this.put(true, name.slice(0, TEXT_LIMIT), message.slice(0, TEXT_LIMIT), whole(status), kind, whole(retryAfter))
    this.value(storable(body))
    return this.put(excerpt.slice(0, TEXT_LIMIT), !!partial, !!unseen, !!problem.withheld, refused.length, ...refused)
  }

  append(other: Message): void {
    this.fields.push(other.fields)
    for (const value of other.values) this.values.push(value)
  }

  clear(): this {
    this.fields = []
    this.values = []
    return this
  }
}

/** An index into the values that come with an Update; -1 for none. */
type ValueIndex = number

export interface Failure {
  code: OutboxErrorCode
  message: string
  cause?: object
}

export interface RequestUpdate {
  number: number
  id: string
  attempt: number
  /** An action's has `rows`: the collection and key of each row that it changes. */
  flights: object[]
  /** A request of the handler needs a new key for each time that its number is here. */
  refused?: number[]
}

/** Asks what the server has of a row. The command `checked` answers, with the number and an Answer. */
export interface Check {
  number: number
  collection: string
  key: Key
  /** What an insert wrote, or what a delete removed. */
  row?: Row
  /** The row that was gone, if the insert brings one back. */
  original?: Row
  /** The key is a temp id, which the server may have replaced. */
  keyless?: boolean
}

export interface Answer {
  finding: 'unknown' | 'gone' | 'same' | 'different'
  /** If a keyless row is gone, the keys of the rows that have its fields. */
  keys?: Key[]
  /** The server's row, if it has one; or what the read failed with. */
  row?: Row
  failure?: unknown
}

/** A key, a ValueIndex and whether writes are pending, for each row. */
export type RowList = (string | number | boolean)[]

/** See Update in outbox/internal/source. */
export interface CollectionUpdate {
  source: string
  rows?: RowList
  start: boolean
  cursors?: { key: string; value: ValueIndex }[]
  seed?: RowList
  refetch: boolean
  txids?: string[]
  ready: boolean
  failed: boolean
  released?: string[]
  refused?: string[]
}

export interface Update extends Notices {
  session: number
  position: number
  aborted?: number[]
  requests?: RequestUpdate[]
  /** Each is a Check, once it is revived. */
  checks?: object[]
  /** A temp id, the server's key or '' once it is forgotten, and the collection if that is known. */
  aliases?: [string, string, string][]
  wiped: boolean
  stopped?: string[]
  collections?: CollectionUpdate[]
  entries?: object[]
  removed?: string[]
  listed: boolean
  status?: { ready: boolean; leader: boolean; blocked: Blocked | ''; pending: number; inFlight: number; failed: number }
  saved?: number[]
  done?: { ticket: number; dropped: number; failure?: Failure }[]
  fatal?: Failure
}

export type RowChange = [key: Key, row: Row | undefined, pending?: boolean]

export function readRows(list: RowList | undefined, values: unknown[]): RowChange[] {
  const rows: RowChange[] = []
  for (let at = 0; list && at < list.length; at += 3) {
    rows.push([decode(list[at] as string), values[list[at + 1] as number] as Row, list[at + 2] as boolean])
  }
  return rows
}

/** Turns the names, keys and ValueIndexes in an object from Go into what they stand for. */
export function revive<T>(sent: object, values: unknown[], copy?: (value: unknown) => unknown): T {
  const fields = sent as Record<string, unknown>
  for (const name in fields) {
    const field = fields[name] as never
    if (/^(collection|action|key)$/.test(name)) fields[name] = decode(field)
    else if (name === 'error') revive(field, values)
    else if (name === 'conflict') revive(field, values, copy)
    else if (name === 'fields') fields[name] = (field as string[]).map((text) => decode(text))
    else if (name === 'rows') for (const row of field as object[]) revive(row, values)
    else if (/^(row|changes|payload|original|theirs|metadata|body)$/.test(name))
      fields[name] = copy?.(values[field]) ?? values[field]
  }
  return fields as T
}

export function readError({ code, message, cause }: Failure, values: unknown[]): OutboxError {
  return new OutboxError(code, message, cause && { cause: Object.assign(new Error(), revive<object>(cause, values)) })
}
