import type { LoadSubsetOptions } from '@tanstack/db'
import type { Key, Row } from '../types.js'
import type { QueryUtils } from './adapter.js'
import { type Commit, type Metadata, matcher, type Reads, type Reporter, rowsWhere, whenLoaded } from './reads.js'
import type { Run } from './run.js'

/**
 * A query collection does not show its query keys, but it names them in its sync metadata: it looks
 * this prefix and a key's hash up before it runs a query, and deletes it as it applies the result.
 */
const MARK = 'queryCollection:gc:'
const PROBE = Symbol('probe')
/** So many query keys are remembered. The cached rows of an older one are only fetched again. */
const QUERY_LIMIT = 400

/** What is known of one query key in this run. */
interface Query {
  /** Its rows were asked for at this position, or later. */
  asOf: number
  /** Its first fetch is on its way, and a refetch would only join that. */
  awaited: boolean
  /** Its rows are those that the cache had before this run. */
  cached: boolean
  /** A refetch has been asked for, to replace them. */
  verified?: boolean
  /** How many results it has applied. */
  results: number
  /** The subsets that it serves, with a test if it has other rows too. */
  subsets: Map<LoadSubsetOptions, { name: string | undefined; holds?: (row: Row) => boolean }>
}

/**
 * Follows a query collection. When a fetch began is known only for a load, and for a call of `utils.refetch`.
 * Any other counts as no later than the one before, and Go asks again if that leaves a doubt.
 */
export class QueryReads implements Reads {
  /** A Check reads a query through `refetch` instead. */
  readonly caughtUp: Promise<boolean> = Promise.resolve(false)
  #run: Run
  #utils: QueryUtils
  #reporter: Reporter
  #metadata: Metadata | undefined
  #queries = new Map<string, Query>()
  /** Told of each hash that the collection looks up, while it starts or loads. */
  #looking: ((hash: string) => void) | undefined
  /** When the cache last changed, if that was not by a fetch of this run's. */
  #cachedAt: number | undefined = 0

  constructor(source: Run, utils: QueryUtils, reporter: Reporter) {
    this.#run = source
    this.#utils = utils
    this.#reporter = reporter
    this.#looking = (hash) => {
      reporter.identify(hash)
      this.#begin(hash)
    }
  }

  watch(metadata: Metadata): Metadata {
    this.#metadata = metadata
    const get = (key: string): unknown => {
      if (key.startsWith(MARK)) this.#looking?.(key.slice(MARK.length))
      return metadata.collection.get(key)
    }
    return { ...metadata, collection: { ...metadata.collection, get } }
  }

  started(): void {
    if (this.#run.onDemand) this.#identifyFamily()
    this.#looking = undefined
  }

  /** Learns the key of the subset with every row, by a load that is stopped before it does anything. */
  #identifyFamily(): void {
    let family = ''
    this.#looking = (hash) => {
      family = hash
      throw PROBE
    }
    try {
      this.#run.loader.loadSubset?.({})
    } catch {
      // A queryKey function may also throw, if it needs a filter.
    }
    this.#reporter.identify(family)
  }

  #begin(hash: string): Query {
    const query = this.#queries.get(hash) ?? {
      asOf: this.#reporter.position(),
      awaited: true,
      cached: false,
      results: 0,
      subsets: new Map(),
    }
    this.#queries.set(hash, query)
    return query
  }

  committed({ rows, listOf }: Commit): void {
    const hash = listOf?.slice(MARK.length) ?? ''
    const query = this.#queries.get(hash)
    if (!query) {
      if (rows.size) this.#reporter.report({ kind: 'pushed', rows })
      return
    }
    const { dataUpdatedAt } = this.#utils
    const isFirstLook = !!this.#looking && (query.awaited || query.cached)
    query.cached = isFirstLook || ((query.cached || query.awaited) && dataUpdatedAt === this.#cachedAt)
    query.awaited = false
    query.results++
    queueMicrotask(() => this.#verifyCache())
    if (query.cached) {
      this.#cachedAt = dataUpdatedAt
      this.#reporter.report({ kind: 'cached', rows })
    } else if (this.#run.onDemand) {
      this.#reporter.report({ kind: 'fetched', rows, asOf: query.asOf })
      for (const options of query.subsets.keys()) this.#listSubset(hash, query, options)
    } else {
      this.#reporter.report({ kind: 'listed', rows: rowsWhere(this.#run.hidden), asOf: query.asOf })
      this.#reporter.ready()
    }
  }

  /** Cached rows are no answer, however fresh the query takes them to be. */
  #verifyCache(): void {
    const unverified = this.#active.filter(({ cached, verified }) => cached && !verified)
    // A fetch that is on its way may be theirs. Its end brings another look.
    if (!unverified.length || this.#utils.fetchStatus !== 'idle') return
    for (const query of unverified) query.verified = true
    this.#reporter.needsRefetch()
  }

  get #active(): Query[] {
    return [...this.#queries.values()].filter(({ subsets }) => subsets.size || !this.#run.onDemand)
  }

  #listSubset(hash: string, { subsets, asOf }: Query, options: LoadSubsetOptions): void {
    const { name, holds } = subsets.get(options) ?? {}
    if (!name) return
    const isListed = (row: Row, key: Key): boolean =>
      !!Object(this.#metadata?.row.get(key)).queryCollection?.owners?.[hash] && (!holds || holds(row))
    this.#reporter.report({ kind: 'listed', subset: name, rows: rowsWhere(this.#run.hidden, isListed), asOf })
  }

  markedReady(): void {
    // A query is also ready with cached rows, or if it is disabled.
    queueMicrotask(() => this.#reporter.ready())
  }

  failed(): void {
    for (const query of this.#queries.values()) query.awaited &&= this.#utils.fetchStatus !== 'idle'
    queueMicrotask(() => this.#verifyCache())
  }

  load(options: LoadSubsetOptions, name?: string): true | Promise<void> {
    let hash = ''
    let query: Query | undefined
    // A second hash is that of a wider query, which will serve this subset too.
    this.#looking = (next) => {
      const holds = query && matcher(options)
      if (query?.subsets.delete(options) && query.awaited && !query.subsets.size) this.#queries.delete(hash)
      hash = next
      query = this.#begin(hash)
      query.subsets.set(options, { name, holds })
    }
    try {
      const result = this.#run.loader.loadSubset?.(options)
      const isShared = !!query && !query.awaited && query.subsets.size > 1
      return whenLoaded(result, () => {
        if (isShared && query && !query.cached) this.#listSubset(hash, query, options)
      })
    } finally {
      this.#looking = undefined
    }
  }

  unloaded(options: LoadSubsetOptions): void {
    for (const [hash, { subsets }] of this.#queries) {
      subsets.delete(options)
      if (!subsets.size && this.#queries.size > QUERY_LIMIT) this.#queries.delete(hash)
    }
  }

  async refetch<T>(call: () => T): Promise<Awaited<T>> {
    const joined = this.#active.filter(({ awaited }) => awaited && this.#utils.fetchStatus !== 'idle')
    const asOf = Math.min(this.#reporter.position(), ...joined.map((query) => query.asOf))
    const before = new Map(this.#active.map((query) => [query, query.results]))
    const updatedAt = this.#utils.dataUpdatedAt
    const results = await call()
    // One that the app cancels resolves with the rows from before. A subset that has only ever failed holds back no other.
    const answered = this.#active.filter((query) => query.results && before.has(query))
    const isNew = (query: Query): boolean => query.results !== before.get(query) && !query.cached
    if (!before.size || (this.#utils.dataUpdatedAt !== updatedAt && answered.every(isNew))) {
      for (const query of answered) query.asOf = Math.max(query.asOf, asOf)
      this.#reporter.report({ kind: 'caughtUp', asOf })
    }
    return results
  }
}

/** The failure in what a query collection's `refetch` resolved with. */
export function errorIn(results: unknown): unknown {
  return Array.isArray(results) ? results.find((result) => result?.isError)?.error : undefined
}
