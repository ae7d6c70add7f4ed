// What the shim needs of TanStack DB, for rows of any type, on 0.15 and 1.0 alike.
import type { StandardSchemaV1 } from '@standard-schema/spec'
import {
  type Collection,
  type CollectionConfig,
  type SyncConfig,
  type SyncConfigRes,
  type Transaction,
  withCollectionConfigFactory,
  withCollectionSyncConfigFactory,
} from '@tanstack/db'
import { guarded } from '../errors.js'
import type { Key, PacedUtils, Row, RowUtils } from '../types.js'
import { isPlain, withoutVirtual } from '../values.js'

export type AnyCollection = Collection<Row, Key>
export type Config = CollectionConfig<Row, Key, StandardSchemaV1> & { id: string }
export type Sync = SyncConfig<Row, Key>
/** `markError` is 0.15's `fail`. */
export type SyncParams = Parameters<Sync['sync']>[0] & { markError?: (error: unknown) => void }

/** The utils by which a query collection is known. */
export interface QueryUtils {
  dataUpdatedAt: number
  fetchStatus: 'fetching' | 'paused' | 'idle'
  refetch(options?: { throwOnError: boolean }): Promise<unknown>
  writeBatch(writes: () => void): Promise<void>
  writeUpsert(rows: Row[]): Promise<void>
  writeDelete(keys: Key[]): Promise<void>
}

export function isQuery(utils: object | undefined): utils is QueryUtils {
  return !!utils && 'writeUpsert' in utils && 'dataUpdatedAt' in utils
}

export function syncResult(result: ReturnType<Sync['sync']>): SyncConfigRes {
  return typeof result === 'function' ? { cleanup: result } : (result ?? {})
}

export function ignore(): void {}

/**
 * Makes collections stop tracking transactions whose writes they now have from sync.
 * While one is tracked as persisting, a collection applies no sync at all, and each
 * write costs time in proportion to those waiting. The transactions go on waiting.
 */
export function handOff(transactions: Transaction[]): void {
  const waiting = transactions.filter(({ state }) => state === 'persisting')
  const touched = new Set<object>()
  for (const transaction of waiting) transaction.setState('completed')
  for (const transaction of waiting) {
    const before = touched.size
    for (const collection of transaction.collections) touched.add(collection)
    if (touched.size > before) guarded(() => transaction.touchCollection())
  }
  for (const transaction of waiting) transaction.setState('persisting')
}

/** Returns a schema that sees no virtual props. */
export function shielded(schema: StandardSchemaV1 | undefined): StandardSchemaV1 | undefined {
  const standard = schema?.['~standard']
  if (!standard) return schema
  const validate: typeof standard.validate = (value) =>
    standard.validate(isPlain(value) ? withoutVirtual(value) : value)
  return Object.create(schema, { '~standard': { value: { ...standard, validate } } })
}

/** A source's options without the symbols that tie them to one collection. */
export function ownOptions(source: Config): Config {
  return Object.fromEntries(Object.entries(source)) as unknown as Config
}

/**
 * Returns options whose utils are the source's, with getters intact, and the Outbox's own.
 * `made` is told of a collection made from them, with the way to start its sync.
 */
export function withUtils(
  options: Config,
  added: PacedUtils<Row, Key> & RowUtils<Key>,
  made?: (startSync: () => void) => void,
): Config {
  const utils = Object.assign(Object.create(options.utils ?? null), added)
  // TanStack gives each collection its own copy of utils, and a way to start its sync.
  const sync = withCollectionSyncConfigFactory({ ...options.sync }, (config, own, startSync) => {
    made?.(startSync)
    const methods = own as Record<string, (...args: unknown[]) => unknown>
    for (const name in methods) {
      const method = /^(write[A-Z]|pacedUpdate$)/.test(name) && methods[name]
      if (typeof method !== 'function') continue
      methods[name] = (...args) => {
        startSync()
        return method.apply(own, args)
      }
    }
    return config
  })
  return { ...options, utils, sync }
}

const FACTORY = Symbol.for('@tanstack/db.collectionConfig.factory')

/** Wraps a source. If that can make new options for each DbClient, so can the result. */
export function wrapForEachClient(source: Config, wrap: (source: Config) => Config): Config {
  const options = wrap(source)
  const factory: ((client: unknown) => Config) | undefined = Object(source)[FACTORY]
  if (!factory) return options
  return withCollectionConfigFactory(options as never, (client) => wrap(factory(client)) as never)
}
