// Reads stored records by the layouts in docs/stored-format.md, with none of the Go code.
import assert from 'node:assert/strict'

/** The bytes of a spelled record, and how many values it has. */
export function unpack([, ...fields]) {
  const { head, values } = Object.fromEntries(fields)
  return head && { head: Buffer.from(head[1], 'base64'), values: values.length - 1 }
}

// A layout is a function that takes its part off the front of a record.
const bytes = (count) => (record) => {
  assert(count <= record.head.length, 'The record ends early')
  const taken = record.head.subarray(0, count)
  record.head = record.head.subarray(count)
  return taken
}
const uint = (record) => {
  const [byte] = bytes(1)(record)
  return byte < 128 ? byte : byte - 128 + 128 * uint(record)
}
const all =
  (...parts) =>
  (record) =>
    parts.map((part) => part(record))
const list =
  (...parts) =>
  (record) =>
    Array.from({ length: uint(record) }, () => all(...parts)(record))
const ifNotZero =
  (...parts) =>
  (record) =>
    uint(record) > 0 && all(...parts)(record)
const since2 =
  (...parts) =>
  (record) =>
    record.format > 1 && all(...parts)(record)
const string = (record) => bytes(uint(record))(record).toString()
const json = (record) => JSON.parse(string(record) || 'null')
const value = ifNotZero((record) => record.values--)
const [time, tick, flags, blocked, id, optional] = [uint, uint, uint, uint, bytes(16), ifNotZero]

const INSERT = 1
const write = (record) => all(json, json, uint, flags, value)(record)[2] === INSERT && since2(string)(record)
const draft = all(list(write), json, value, string, flags, value, list(bytes(8)), uint, since2(all(uint, uint)))
const entry = all(id, time, draft, value)
const failure = optional(string, string, optional(string, string, uint, value))
const row = all(json, value, string, flags)
const confirmed = all(row, tick, ifNotZero(time, flags))
const cursors = list(string, value)
const flight = all(id, id, flags, time, optional(value), since2(uint, time, list(uint)))
function entryWithState(record) {
  const [, , , original] = entry(record)
  const movedAt = original ? uint : all()
  all(uint, uint, uint, failure, ifNotZero(id), since2(uint, uint, flags, uint, movedAt), optional(flight))(record)
}
const targets = (record) => (record.format > 1 ? list(id) : id)(record)
const result = (record) =>
  (all(id, uint, failure, row)(record)[1] ? since2(flags, time, list(uint)) : since2(string))(record)
const deliveries = list(json, uint, uint, uint, value, string, string, string, flags)
const copy = all(json, string, string)
const partNames = list(string, uint, uint, flags)
function part(record) {
  uint(record)
  for (const _ of list(string, value, string, flags)(record)) deliveries(record)
  deliveries(record)
}

const transfer = all(id, json, string, list(value))

const OPERATIONS = {
  1: list(entry),
  2: all(),
  3: all(list(id, list(id), value), optional(id), flags),
  4: all(list(result), blocked, flags),
  5: list(id),
  6: targets,
  7: all(targets, since2(flags)),
  8: all(),
  9: all(),
  10: list(id, (record) => failure(record) || draft(record)),
  11: all(json, list(row), cursors, flags, uint, time, tick),
  12: all(),
  13: all(uint, uint),
  14: all(uint, id, uint, uint, uint, uint, blocked, since2(flags)),
  15: entryWithState,
  16: all(id, failure, since2(uint)),
  17: all(json, json, since2(json)),
  18: all(json, list(confirmed), confirmed, cursors, flags),
  19: all(json, list(json)),
  20: all(json, json, value),
  21: all(copy, uint, string, partNames, flags),
  22: all(json, uint, uint, partNames),
  23: copy,
  24: all(json, uint),
  25: all(json, uint, deliveries, list(copy, uint, uint, partNames)),
  26: all(id, json),
  27: transfer,
  28: list(transfer),
  29: list(id),
  30: all(uint, flags),
  31: all(id, value, value, list(bytes(8)), uint, uint),
  32: list(id),
  33: all(list(id), list(json, json)),
  34: all(id, id, list(id), value, value, value, failure, optional(value, value, list(json), flags)),
  35: all(json, list(value)),
  36: uint,
  40: all(flags, list(string)),
}

function operation(record) {
  const kind = uint(record)
  OPERATIONS[kind](record)
  return kind
}

/** Whether a spelled item of the log has a head that is laid out: files have none, and the reserve's is noise. */
export function isPacked({ key }) {
  return typeof key === 'number' || (typeof key === 'string' && !/^[\da-f-]{36}$/.test(key))
}

/** The kinds of operation in a spelled record of a format; a Part has none. Throws unless the layouts account for all of it. */
export function kindsIn({ key, value: spelling }, format) {
  const record = unpack(spelling)
  if (!record) return []
  assert.equal(bytes(2)(record).toString(), 'WO')
  record.format = uint(record)
  assert.equal(record.format, format)
  const isPart = typeof key === 'string'
  const start = isPart ? part : all(id, uint, uint, uint, uint, time, flags, uint)
  start(record)
  const kinds = isPart ? [] : list(operation)(record).flat()
  assert.deepEqual([record.head.length, record.values], [0, 0])
  return kinds
}
