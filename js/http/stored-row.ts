// Lays a server's reply over the row that was written. A reply never removes a field, nor changes one's type.
import { encodeInstance, instanceLike } from '../instances.js'
import type { Key, Row } from '../types.js'
import { isPlain } from '../values.js'

const MISFIT = Symbol('misfit')

function typeOf(value: unknown): string {
  return Object.prototype.toString.call(value)
}

/** Returns the reply's value in the type of the written one. JSON has no Date and no BigInt. */
function inTypeOf(written: unknown, replied: unknown): unknown {
  if (written === null || written === undefined || replied === null) return replied
  if (written instanceof Date && (typeof replied === 'string' || typeof replied === 'number')) {
    const date = new Date(replied)
    return Number.isNaN(+date) ? MISFIT : date
  }
  if (typeof written === 'bigint' && typeof replied === 'string' && /^-?\d+$/.test(replied)) return BigInt(replied)
  if (encodeInstance(written)) return instanceLike(written, replied) ?? MISFIT
  if (typeOf(written) !== typeOf(replied)) return MISFIT
  if (!isPlain(replied) && !Array.isArray(replied)) return replied
  // A list may have grown, and its first item shows the types of the new ones.
  const model = (name: string): unknown => (written as Row)[name] ?? (Array.isArray(written) ? written[0] : undefined)
  const fields = Object.entries(replied).map(([name, value]) => [name, inTypeOf(model(name), value)] as const)
  if (fields.some(([, value]) => value === MISFIT)) return MISFIT
  return Array.isArray(replied) ? fields.map(([, value]) => value) : Object.fromEntries(fields)
}

/** Returns the fields of a reply that can be used. They are `partial` unless they make the whole row. */
export function fitReply(reply: Row, written: Row, key: Key | undefined): { row: Row; partial: boolean } {
  // The server may give a key of another type in place of a temp id.
  const fit = (name: string): unknown => (written[name] === key ? reply[name] : inTypeOf(written[name], reply[name]))
  const fields = Object.keys(reply).map((name) => [name, fit(name)] as const)
  const row = Object.fromEntries(fields.filter(([, value]) => value !== MISFIT))
  const partial = Object.keys(written).some((name) => written[name] !== undefined && !Object.hasOwn(row, name))
  return { row, partial }
}
