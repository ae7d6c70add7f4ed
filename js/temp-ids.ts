// Temp ids stand in until the server gives a key. outbox/internal/model/temp.go knows the same forms.
import { safeRandomUUID } from '@tanstack/db'
import type { Key } from './types.js'

/** Temp numbers lie just inside the safe integers, far from any count, time or amount. */
const HIGHEST = -9_000_000_000_000_000
const SPAN = 7_000_000_000_000
const MADE_HERE = /temp_[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|-900\d{13}(?!\d)/g

const NONE: readonly Key[] = []

let lastNumber: number | undefined

export function tempId(): string {
  return `temp_${safeRandomUUID()}`
}

/** Each tab counts up from a random place, so its rows sort in the order in which they were made. */
export function tempNumber(): number {
  lastNumber ??= HIGHEST - Math.floor((0.001 + Math.random() * 0.999) * SPAN)
  return ++lastNumber
}

export function isTempId(value: unknown): boolean {
  if (typeof value === 'number') return value <= HIGHEST && Number.isSafeInteger(value)
  return typeof value === 'string' && value.startsWith('temp_')
}

function asKey(match: string): Key {
  return match.startsWith('-') ? Number(match) : match
}

/** The temp ids inside a text, such as a URL or a composite key. */
export function tempIdsIn(value: unknown): readonly Key[] {
  const mayHoldOne = typeof value === 'string' && (value.includes('temp_') || value.includes('-900'))
  return mayHoldOne ? (value.match(MADE_HERE) ?? []).map(asKey) : NONE
}

/** Replaces a value that is one of the temp ids, or those inside it. */
export function rekey<T>(value: T, keys: ReadonlyMap<unknown, unknown>): T {
  if (keys.has(value)) return keys.get(value) as T
  if (typeof value !== 'string' || !keys.size) return value
  return value.replace(MADE_HERE, (match) => `${keys.get(asKey(match)) ?? match}`) as T
}
