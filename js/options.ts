import { invalid } from './errors.js'
import type { HandlerOptions } from './types.js'
import { isPlain } from './values.js'

type Rule = [expected: string, test: (value: unknown) => boolean, required?: boolean]

const ofType = (type: string): Rule => [`a ${type}`, (value) => typeof value === type]
const having = (...methods: string[]): Rule => [
  `an object with ${methods.join(' and ')}`,
  (value) => methods.every((method) => Object(value)[method]),
]
const required = ([expected, test]: Rule): Rule => [expected, test, true]
const func = ofType('function')
const flag = ofType('boolean')
const name = required(['a string that is not empty', (value) => typeof value === 'string' && value !== ''])
const count: Rule = ['a whole number from 1 up', (value) => Number.isSafeInteger(value) && (value as number) > 0]

const isUser = (value: unknown): boolean => value === null || typeof value === 'string'

function areTypes(value: unknown): boolean {
  const isType = ([typeName, type]: [string, unknown]): boolean =>
    !!typeName && ['is', 'encode', 'decode'].every((method) => typeof Object(type)[method] === 'function')
  return isPlain(value) && Object.entries(value).every(isType)
}

/** Throws by itself, since it can say which collection is wrong. */
function areCollections(value: unknown): boolean {
  if (!isPlain(value)) return false
  for (const [id, handlers] of Object.entries(value)) {
    checkHandlers(`collections["${id}"]`, handlers as object, { ...HANDLERS, getKey: required(func) })
  }
  return true
}

const SENDING: Record<string, Rule> = {
  name,
  version: count,
  migrate: func,
  collections: ['an object of handlers, each under a collection id', areCollections],
  concurrency: count,
  maxAttempts: count,
  classify: func,
  headers: ['headers, or a function that gives them', (value) => !!value && /function|object/.test(typeof value)],
  credentials: ["'omit', 'same-origin' or 'include'", (value) => /^(omit|same-origin|include)$/.test(`${value}`)],
  onUnauthorized: func,
  onError: func,
  types: ['an object of { is, encode, decode }, each under a name', areTypes],
  connectivity: having('isOnline', 'subscribe'),
  wasm: ['a URL, bytes, a Response or a WebAssembly.Module', (value) => /string|object|function/.test(typeof value)],
}

export const OUTBOX: Record<string, Rule> = {
  ...SENDING,
  user: required(['a string or null, or a promise of one', (value) => isUser(value) || !!Object(value).then]),
  store: [
    "'indexeddb', 'memory' or sqliteStore(invoke)",
    (value) => value === 'indexeddb' || value === 'memory' || (typeof value === 'object' && Object(value).call),
  ],
  persist: flag,
  background: flag,
  enabled: flag,
}

export const WORKER: Record<string, Rule> = {
  ...SENDING,
  actions: [
    "an object of functions, each under an action's name",
    (value) => isPlain(value) && Object.values(value).every((action) => typeof action === 'function'),
  ],
}

export const SET_USER: Record<string, Rule> = { user: required(['a string, or null', isUser]) }

export const SIGN_IN: Record<string, Rule> = { adopt: flag }

export const RESET: Record<string, Rule> = { keepUnsent: flag }

export const CORRECTION: Record<string, Rule> = {
  changes: ['an object of fields', isPlain],
  payload: ["the action's payload", () => true],
}

export const DISCARD: Record<string, Rule> = { force: flag }

const HANDLERS: Record<string, Rule> = {
  getKey: func,
  onInsert: func,
  onUpdate: func,
  onDelete: func,
  onBatch: func,
  batchSize: count,
  fold: flag,
  ordered: flag,
  keepFailed: flag,
  randomKeys: flag,
  onConflict: ["'merge' or a function", (value) => value === 'merge' || typeof value === 'function'],
  read: func,
  rowVersion: func,
  pacing: having('execute'),
}

export const ACTION: Record<string, Rule> = {
  name,
  schema: having('~standard'),
  lane: func,
  onMutate: required(func),
  mutationFn: required(func),
}

export function checkHandlers(
  caller: string,
  handlers: HandlerOptions | undefined,
  rules: Record<string, Rule> = HANDLERS,
): void {
  check(caller, rules, handlers)
  if (handlers?.onBatch && (handlers.onInsert || handlers.onUpdate || handlers.onDelete)) {
    throw invalid(`${caller} takes onBatch or onInsert, onUpdate and onDelete, not both.`)
  }
}

/** Throws for an option that is unknown, missing or of the wrong kind. */
export function check(caller: string, rules: Record<string, Rule | undefined>, given: object | undefined): void {
  const options: Record<string, unknown> = { ...given }
  for (const option in options) {
    if (!Object.hasOwn(rules, option)) {
      throw invalid(`${caller} has no option "${option}". It takes: ${Object.keys(rules).join(', ')}.`)
    }
  }
  for (const option in rules) {
    const [expected, test, isRequired] = rules[option] as Rule
    if (options[option] === undefined ? isRequired : !test(options[option])) {
      throw invalid(`${caller} needs "${option}" to be ${expected}.`)
    }
  }
}
