// What crosses the bridge. bridge/reader.go reads a Message; bridge/writer.go writes an Update.
import { OutboxError, type OutboxErrorCode } from './errors.js'
import type { Blocked, Key, Row } from './types.js'
import { volatile } from './values.js'

export type Command =
  | 'open'
  | 'submit'
  | 'land'
  | 'hear'
  | 'handle'
  | 'attach'
  | 'detach'
  | 'sourceReady'
  | 'sourceFailed'
  | 'watch'
  | 'online'
  | 'retry'
  | 'discard'
  | 'flush'
  | 'reset'
  | 'claim'
  | 'close'

/**
 * Go holds names and keys as JSON text, which keeps any string whole and 1 apart from "1".
 * A write's key and mentions are put as they are: Go takes their text from the Message's.
 */
export const encode: (name: Key | null) => string = JSON.stringify
export const decode: (text: string) => Key = JSON.parse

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

  storedRow(key: Key | undefined, row: Row | undefined, version: unknown): this {
    this.put(key === undefined ? '' : encode(key)).value(row)
    return this.put(`${version instanceof Date ? +version : (version ?? '')}`, volatile.has(row as Row))
  }

  append(other: Message): void {
    this.fields.push(other.fields)
    for (const value of other.values) this.values.push(value)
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
  flights: object[]
}

/** A key, a ValueIndex and whether writes are pending, for each row. */
export type RowList = (string | number | boolean)[]

export interface CollectionUpdate {
  collection: string
  rows?: RowList
  start: boolean
  cursors?: { key: string; value: ValueIndex }[]
  seed?: RowList
  landed?: RowList
  refetch: boolean
  ready: boolean
}

export interface Update {
  session: number
  position: number
  aborted?: number[]
  requests?: RequestUpdate[]
  aliases?: [string, string][]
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
    else if (/^(row|changes|payload|original|metadata|body)$/.test(name))
      fields[name] = copy?.(values[field]) ?? values[field]
  }
  return fields as T
}

export function readError({ code, message, cause }: Failure, values: unknown[]): OutboxError {
  return new OutboxError(code, message, cause && { cause: Object.assign(new Error(), revive<object>(cause, values)) })
}
