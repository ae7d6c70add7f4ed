// Edits and requests since the last time offline began. Like the queue, it is each user's own, and outlasts a reload.
import { settings } from './settings.js'

export interface Score {
  edits: number
  requests: number
  /** The requests up to this time are counted, or are from before the score began. */
  countedUntil: number
}

function key(): string {
  return `sample-score-${settings().user}`
}

function save(score: Score): Score {
  localStorage.setItem(key(), JSON.stringify(score))
  return score
}

export function resetScore(): Score {
  return save({ edits: 0, requests: 0, countedUntil: Date.now() })
}

export function score(): Score {
  return JSON.parse(localStorage.getItem(key()) ?? 'null') ?? resetScore()
}

export function countEdit(): void {
  const before = score()
  save({ ...before, edits: before.edits + 1 })
}

/** Takes the times at which requests arrived, oldest first, and counts those that are new. */
export function countRequests(times: number[]): void {
  const before = score()
  const fresh = times.filter((time) => time > before.countedUntil)
  const countedUntil = fresh.at(-1)
  if (countedUntil) save({ ...before, requests: before.requests + fresh.length, countedUntil })
}
