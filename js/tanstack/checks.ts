// Go asks what the server has of a row when an answer left that in doubt. Only a read
// that began after it asked, and that covers the row, is evidence.
import { and, eq, IR, inArray, type LoadSubsetOptions } from '@tanstack/db'
import type { Answer, Check } from '../engine/protocol.js'
import { inTime } from '../in-time.js'
import { isTempId } from '../temp-ids.js'
import type { Key, Row } from '../types.js'
import { isPlain } from '../values.js'
import { type Config, ignore, isQuery, type QueryUtils } from './adapter.js'
import type { Attachment } from './attachment.js'
import { compare, hasFields, lastingFields } from './fields.js'
import type { Run } from './run.js'

/** Requests that left together are answered within moments of each other, and should share a read. */
const GATHERING = 50
/** So few keys fit in a URL, and their rows in one page of a reply. */
const KEYS_PER_SUBSET = 25
/** A longer text is left out of a filter, for the same reason. */
const FILTER_TEXT = 64

const UNKNOWN: Answer = { finding: 'unknown' }

/** A field by which a row is asked for. */
interface KeyPart {
  path: string[]
  value: unknown
}

interface Question {
  check: Check
  /** Only an on-demand source is asked by key. */
  parts: KeyPart[]
  answer(found: Answer): void
}

/** Answers one collection's Checks. Those that come during a read share the next. */
export class Checker {
  #config: Config
  #attach: () => Attachment | undefined
  #waiting: Question[] = []
  #reading = false

  /** `attach` starts the collection if it is not syncing. */
  constructor(config: Config, attach: () => Attachment | undefined) {
    this.#config = config
    this.#attach = attach
  }

  ask(check: Check, answer: (found: Answer) => void): void {
    const byKey = this.#config.syncMode === 'on-demand'
    const parts = byKey ? partsOf(check, this.#config.getKey) : []
    if (byKey && !parts.length) {
      // No later read could ask for a keyless row either.
      answer(check.keyless ? { finding: 'gone' } : UNKNOWN)
      return
    }
    this.#waiting.push({ check, parts, answer })
    if (this.#reading) return
    this.#reading = true
    setTimeout(() => this.#answerAll(), GATHERING)
  }

  /** Drops the Checks of a user who has left. */
  forget(): void {
    this.#waiting = []
  }

  async #answerAll(): Promise<void> {
    while (this.#waiting.length) {
      const questions = this.#takeNext()
      const findings = await this.#read(questions).catch((failure): Answer[] =>
        questions.map(() => ({ ...UNKNOWN, failure })),
      )
      for (const [at, { answer }] of questions.entries()) answer(findings[at] ?? UNKNOWN)
    }
    this.#reading = false
  }

  /** Takes the questions that one read can answer. */
  #takeNext(): Question[] {
    if (this.#config.syncMode !== 'on-demand') return this.#waiting.splice(0)
    const fieldsOf = ({ parts }: Question): string => JSON.stringify(parts.map(({ path }) => path))
    const fields = fieldsOf(this.#waiting[0] as Question)
    const next = this.#waiting.slice(0, KEYS_PER_SUBSET).filter((question) => fieldsOf(question) === fields)
    this.#waiting = this.#waiting.filter((question) => !next.includes(question))
    return next
  }

  async #read(questions: Question[]): Promise<Answer[]> {
    const attachment = this.#attach()
    if (!attachment) return []
    const { syncMode, utils } = this.#config
    if (syncMode === 'on-demand') return readSubset(attachment, questions)
    // Any other source's refetch may be a poll for changes, or end before its rows are in.
    if (!isQuery(utils)) return readNewRun(attachment, questions)
    const source = await inTime(attachment.running())
    return (await inTime(fetchAnew(utils, attachment))) ? findingsIn(source, questions) : []
  }
}

function findingsIn(source: Run, questions: Question[]): Answer[] {
  if (source.stopped) return []
  return questions.map(({ check }) => {
    const row = source.hidden.base.get(check.key)
    if (!row) return { finding: 'gone', keys: check.keyless ? keysLike(source, check.row) : [] }
    return { finding: compare(row, check), row }
  })
}

/** The keys of the rows that could be an inserted one. With no field to go by, none is. */
function keysLike(source: Run, inserted: Row | undefined): Key[] {
  const fields = lastingFields(inserted)
  if (!Object.keys(fields).length) return []
  const keys: Key[] = []
  for (const [key, row] of source.hidden.base.entries()) {
    if (!isTempId(key) && hasFields(row, fields)) keys.push(key)
  }
  return keys
}

/** Resolves with whether an eager query now holds a list that was asked for after the call. */
async function fetchAnew(query: QueryUtils, attachment: Attachment): Promise<boolean> {
  // A refetch replaces a fetch that is on its way, except for the first, which it joins.
  if (!query.dataUpdatedAt && query.fetchStatus !== 'idle') await query.refetch()
  const before = query.dataUpdatedAt
  await attachment.refetch({ throwOnError: true })
  // One that the app cancels resolves with the list from before.
  return query.dataUpdatedAt !== before
}

async function readNewRun(attachment: Attachment, questions: Question[]): Promise<Answer[]> {
  const source = await inTime(attachment.restarted())
  return (await inTime(source.reads.caughtUp)) ? findingsIn(source, questions) : []
}

async function readSubset(attachment: Attachment, questions: Question[]): Promise<Answer[]> {
  const source = await inTime(attachment.running())
  const findings = await withSubset(source, questions, (listed) => {
    const found = findingsIn(source, questions)
    const keys = [...questions.map(({ check }) => check.key), ...found.flatMap(({ keys = [] }) => keys)]
    const isLeftOver = (key: Key): boolean => source.hidden.base.has(key) && !listed.has(key)
    return keys.some(isLeftOver) ? undefined : found
  })
  if (findings) return findings
  // An earlier subset still holds a row, which says nothing of the server now. A new run holds no such rows.
  const fresh = await inTime(attachment.restarted())
  return withSubset(fresh, questions, () => findingsIn(fresh, questions))
}

/** Loads the questions' rows, and calls `look` with the keys that the source spoke of meanwhile. */
async function withSubset<T>(source: Run, questions: Question[], look: (listed: Set<Key>) => T): Promise<T> {
  const options: LoadSubsetOptions = { where: filterFor(questions), refetch: true }
  const listed = new Set<Key>()
  source.outdateFetches()
  source.noticed = listed
  try {
    const loading = source.reads.load(options)
    // A source that is done at once, and wrote nothing, has answered from what it read before.
    if (!loading || (loading === true && !listed.size)) throw new Error('The source did not read.')
    await inTime(Promise.resolve(loading).then(ignore))
    return look(listed)
  } finally {
    source.noticed = undefined
    if (!source.stopped) source.unload(options)
  }
}

/** Matches every question's key. With several fields it may match other rows too. */
function filterFor(questions: Question[]): IR.BasicExpression<boolean> {
  const tests = (questions[0] as Question).parts.map(({ path }, at) => {
    const field = new IR.PropRef(path)
    const values = [...new Set(questions.map(({ parts }) => parts[at]?.value))]
    return values.length > 1 ? inArray(field, values) : eq(field, values[0])
  })
  return tests.reduce((all, test) => and(all, test))
}

/** A keyless row is asked for by its other fields, since a server may refuse a temp id in a filter too. */
function partsOf(check: Check, getKey: Config['getKey']): KeyPart[] {
  if (!check.keyless) return keyPartsOf(check, getKey)
  return Object.entries(lastingFields(check.row))
    .filter(([, value]) => fitsFilter(value))
    .map(([name, value]) => ({ path: [name], value }))
}

function fitsFilter(value: unknown): boolean {
  if (typeof value === 'string') return value.length <= FILTER_TEXT
  return typeof value === 'boolean' || Number.isFinite(value)
}

/** Finds the fields without which the row would not have its key. */
function keyPartsOf({ row, key }: Check, getKey: Config['getKey']): KeyPart[] {
  const hasKey = (candidate: Row): boolean => {
    try {
      return getKey(candidate) === key
    } catch {
      return false
    }
  }
  return row && hasKey(row) ? neededFields(row, hasKey, []) : []
}

function neededFields(fields: Row, suffices: (fields: Row) => boolean, above: string[]): KeyPart[] {
  return Object.entries(fields).flatMap(([name, value]) => {
    const sufficesWith = (other: unknown): boolean => suffices({ ...fields, [name]: other })
    // A filter cannot ask for a null.
    if (value === null || sufficesWith(undefined)) return []
    const path = [...above, name]
    return isPlain(value) ? neededFields(value, sufficesWith, path) : [{ path, value }]
  })
}
