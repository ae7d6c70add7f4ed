import type { Blocked, OutboxEntry, OutboxStatus } from '../types.js'

export const BLOCKED: Record<Blocked, string> = {
  offline: 'Not sending: this device is offline.',
  unreachable: 'Not sending: the server cannot be reached.',
  unauthorized: 'Not sending: the server wants a new sign-in.',
  storage: 'Not sending: storage on this device is failing.',
  'other-user': 'Not sending: another user is signed in.',
}

export function roleOf({ ready, leader }: OutboxStatus): string {
  if (!ready) return 'Not running'
  return leader ? 'This tab leads' : 'This tab follows'
}

export function countsOf({ pending, inFlight, failed }: OutboxStatus): string {
  return Object.entries({ pending, 'in flight': inFlight, failed })
    .filter(([, count]) => count)
    .map(([name, count]) => `${count.toLocaleString()} ${name}`)
    .join(' · ')
}

export function subjectOf({ action, collection, key }: OutboxEntry): string {
  return action ?? (collection === undefined ? 'damaged record' : `${collection} ${key}`)
}

export function verbOf({ action, op }: OutboxEntry): string {
  return op ?? (action === undefined ? '' : 'action')
}

/** Names a Lane by what its Entries have in common. */
export function titleOf(entries: OutboxEntry[]): string {
  const first = entries[0] as OutboxEntry
  if (entries.every(({ action, key }) => action === first.action && key === first.key)) return subjectOf(first)
  return [...new Set(entries.map(({ action, collection }) => action ?? collection))].slice(0, 5).join(', ')
}

/** Says why an Entry failed, or what it waits for. */
export function noteOf({ error, attempts, waitingFor = [] }: OutboxEntry, entries: Map<string, OutboxEntry>): string {
  const ahead = waitingFor.slice(0, 3).map((id) => {
    const entry = entries.get(id)
    return entry ? `${verbOf(entry)} ${subjectOf(entry)}` : id
  })
  if (waitingFor.length > ahead.length) ahead.push(`${waitingFor.length - ahead.length} more`)
  if (ahead.length) return `Waits for ${ahead.join(', ')}`
  return error ? `${error.message} (${error.code}${attempts > 1 ? `, ${attempts} attempts` : ''})` : ''
}

/** Prints any stored value, and stops near `room` characters however large or cyclic it is. */
export function preview(value: unknown, room: number): string {
  if (typeof value === 'string') return `"${value.length > room ? `${value.slice(0, Math.max(room, 0))}…` : value}"`
  if (typeof value === 'bigint') return `${value}n`
  if (typeof value !== 'object' || !value || value instanceof RegExp) return String(value)
  if (value instanceof Date) return value.toJSON() ?? 'Invalid Date'
  if (value instanceof Blob) return `${value.constructor.name}(${value.size} bytes)`
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) {
    return `${value.constructor.name}(${value.byteLength} bytes)`
  }
  const isList = Symbol.iterator in value
  let text = ''
  for (const item of isList ? (value as Iterable<unknown>) : Object.keys(value)) {
    if (text) text += ', '
    if (text.length >= room) {
      text += '…'
      break
    }
    if (!isList) text += `${(item as string).slice(0, room)}: `
    text += preview(isList ? item : Reflect.get(value, item as string), room - text.length - 2)
  }
  if (!isList) return `{${text}}`
  return `${Array.isArray(value) ? '' : value.constructor.name}[${text}]`
}

export function contentOf({ row, changes, payload }: OutboxEntry, room: number): string {
  const value = row ?? changes ?? payload
  return value === undefined ? '' : preview(value, room)
}

/** Cuts each UUID to its first group, which leaves room on the line for what a person can read. */
export function abridged(text: string): string {
  return text.replace(/([\da-f]{8})(-[\da-f]{4}){3}-[\da-f]{12}/g, '$1…')
}
