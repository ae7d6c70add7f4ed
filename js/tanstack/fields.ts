import { encodeInstance } from '../instances.js'
import { isTempId, tempIdsIn } from '../temp-ids.js'
import type { Row } from '../types.js'
import { walk } from '../values.js'

/** The fields of an inserted row that a server stores as they are: those that are set, and hold no temp id. */
export function lastingFields(row: Row = {}): Row {
  return Object.fromEntries(Object.entries(row).filter(([, value]) => value !== undefined && !holdsTempId(value)))
}

function holds(value: unknown, isWanted: (leaf: unknown) => boolean): boolean {
  let found = false
  walk(value, (leaf) => {
    found ||= isWanted(leaf)
  })
  return found
}

function holdsTempId(value: unknown): boolean {
  return holds(value, (leaf) => isTempId(leaf) || tempIdsIn(leaf).length > 0)
}

/** Names the fields of a row that have another value in a second. A file cannot be compared, and counts as another. */
export function differingFields(row: Row, other: Row = {}): string[] {
  return Object.keys(row).filter((name) => {
    const [ours, theirs] = [row[name], Object.hasOwn(other, name) ? other[name] : undefined]
    return ours !== theirs && (holds(ours, (leaf) => leaf instanceof Blob) || !isCarried(theirs, ours))
  })
}

/** Whether a server's row has every field that was written, allowing for what JSON does to values on the way. */
export function hasFields(theirs: Row, written: Row): boolean {
  return Object.keys(written).every((name) => isCarried(theirs[name], written[name]))
}

/** What a Check finds, where the server has the row. */
export function compare(theirs: Row, { row, original }: { row?: Row; original?: Row }): 'same' | 'different' {
  if (!row) return 'different'
  // A row that is brought back has fields that the server sets anew, such as its stamp.
  const written = original ? differingFields(row, original) : Object.keys(row)
  return written.every((name) => isCarried(theirs[name], row[name])) ? 'same' : 'different'
}

function isCarried(theirs: unknown, written: unknown): boolean {
  // A server keeps a file as a URL or an id, which cannot be compared.
  if (written instanceof Blob) return true
  if (theirs instanceof Date || written instanceof Date) return timeOf(theirs) === timeOf(written)
  if (typeof theirs === 'bigint' || typeof written === 'bigint') return `${theirs}` === `${written}`
  const left = asJson(theirs)
  const right = asJson(written)
  if (typeof left !== 'object' || typeof right !== 'object' || !left || !right) return left === right
  if (Array.isArray(left) !== Array.isArray(right) || (left as Row).length !== (right as Row).length) return false
  return Object.keys({ ...left, ...right }).every((name) => isCarried((left as Row)[name], (right as Row)[name]))
}

/** Servers spell one moment in many ways. */
function timeOf(value: unknown): number {
  return value instanceof Date || typeof value === 'string' ? new Date(value).getTime() : Number.NaN
}

/** What JSON carries in place of a value. It leaves the values inside as they are. */
export function asJson(value: unknown): unknown {
  if (value instanceof Map) return Object.fromEntries(value)
  if (value instanceof Set || ArrayBuffer.isView(value)) return Array.from(value as Set<unknown>)
  if (value instanceof ArrayBuffer) return Array.from(new Uint8Array(value))
  if (typeof value === 'number' && !Number.isFinite(value)) return null
  if (typeof Object(value).toJSON === 'function') return Object(value).toJSON()
  return encodeInstance(value)?.data ?? value ?? null
}

/** Gives each inserted row the index of another of the rows, one that has its fields, or -1. */
export function match(inserted: Row[], rows: Row[]): number[] {
  const taken = new Set<number>()
  return inserted.map((row) => {
    const fields = lastingFields(row)
    // With no field to go by, any row would do.
    const at = Object.keys(fields).length
      ? rows.findIndex((other, at) => !taken.has(at) && hasFields(other, fields))
      : -1
    taken.add(at)
    return at
  })
}
