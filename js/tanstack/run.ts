import { collectionOptionsClaim, createCollection, type LoadSubsetOptions, type SyncConfigRes } from '@tanstack/db'
import type { RowChange } from '../engine/protocol.js'
import type { Key, Row } from '../types.js'
import {
  type AnyCollection,
  type Config,
  ignore,
  isQuery,
  ownOptions,
  type QueryUtils,
  type SyncParams,
  shielded,
  syncResult,
} from './adapter.js'
import { QueryReads } from './query-reads.js'
import type { Commit, Reads, Report, Reporter } from './reads.js'
import { StreamReads } from './stream-reads.js'

export interface RunListener extends Reporter {
  failed(error: unknown): void
  /** Passes on the source's news of its health. */
  health(name: 'reportError' | 'reportHealthy', error: unknown): void
  /** The sync params of the app's collection. */
  params: SyncParams
}

// A cursor's key starts with what it is: the collection's metadata or a row's.
const COLLECTION = 'c'
const ROW = 'r'

/**
 * One run of the app's source, in a hidden collection that is never mutated.
 * It gathers each of the source's commits, and `reads` says what that is evidence of.
 */
export class Run {
  readonly hidden: AnyCollection
  readonly query: QueryUtils | undefined
  readonly reads: Reads
  loader: SyncConfigRes = {}
  /** While it is set, it gathers the keys of the rows that the source speaks of. */
  noticed: Set<Key> | undefined
  #config: Config
  #listener: RunListener
  #stopped = false
  /** Set while the source is made to drop rows from its memory. */
  #unloading = false
  #rowCursors = new Set<string>()

  constructor(config: Config, listener: RunListener, cursors: [string, unknown][], seed: RowChange[]) {
    this.#config = config
    this.#listener = listener
    this.query = isQuery(config.utils) ? config.utils : undefined
    const resumes = cursors.some(([key]) => key[0] === COLLECTION)
    const sync = (params: SyncParams): SyncConfigRes => {
      if (resumes) this.#restore(params, cursors, seed)
      this.loader = syncResult(config.sync.sync(this.#intercept(params)))
      return this.loader
    }
    this.hidden = createCollection({
      ...ownOptions(config),
      schema: shielded(config.schema),
      sync: { ...config.sync, sync, rowUpdateMode: 'full' },
      startSync: false,
      gcTime: 0,
    } as never) as unknown as AnyCollection
    // A source may check that it runs in its own collection. A claim is good for one, and each run has another.
    Object.assign(this.hidden.config, { [collectionOptionsClaim]: Object(config)[collectionOptionsClaim] })
    const reporter = this.#whileRunning()
    this.reads = this.query ? new QueryReads(this, this.query, reporter) : new StreamReads(this, reporter, resumes)
  }

  get stopped(): boolean {
    return this.#stopped
  }

  get onDemand(): boolean {
    return this.#config.syncMode === 'on-demand'
  }

  #whileRunning(): Reporter {
    const listener = this.#listener
    const guard =
      <A extends unknown[]>(call: (...args: A) => void) =>
      (...args: A): void => {
        if (!this.#stopped) call.apply(listener, args)
      }
    return {
      position: () => listener.position(),
      report: guard(listener.report),
      ready: guard(listener.ready),
      identify: guard(listener.identify),
      needsRefetch: guard(listener.needsRefetch),
      emptied: guard(listener.emptied),
    }
  }

  start(): void {
    try {
      this.hidden.startSyncImmediate()
    } catch (error) {
      console.error(error)
      this.#fail(error)
    }
    this.reads.started()
  }

  /** Stops the source, which empties its own cache too. */
  stop(): void {
    this.#stopped = true
    this.reads.failed()
    // Cleanup leaves the subsets that an on-demand query has not loaded in its cache.
    this.outdateFetches()
    this.hidden.cleanup().catch(ignore)
  }

  /** Empties a query's cache of what it held before this run, and of what is on its way. Nothing is reported. */
  emptyCache(): void {
    this.#stopped = true
    this.start()
    this.stop()
  }

  /** After any direct write, an on-demand query drops the subsets that are not loaded, and joins no earlier fetch. */
  outdateFetches(): void {
    if (this.onDemand) this.#asUnloading(() => this.query?.writeUpsert([]).catch(ignore))
  }

  /** Unloading frees the source's memory. It does not mean that the rows are gone. */
  unload(options: LoadSubsetOptions): void {
    this.#asUnloading(() => this.loader.unloadSubset?.(options))
    this.reads.unloaded(options)
  }

  #asUnloading(write: () => unknown): void {
    const was = this.#unloading
    this.#unloading = true
    try {
      write()
    } finally {
      this.#unloading = was
    }
  }

  #fail(error: unknown): void {
    this.reads.failed()
    if (!this.#stopped) this.#listener.failed(error)
  }

  #restore({ begin, write, commit, metadata }: SyncParams, cursors: [string, unknown][], seed: RowChange[]): void {
    begin()
    for (const [, row] of seed) write({ type: 'insert', value: row as Row })
    for (const [key, value] of cursors) {
      if (key[0] === COLLECTION) metadata?.collection.set(JSON.parse(key.slice(1)), value)
      else metadata?.row.set(JSON.parse(key.slice(1)), value)
      if (key[0] === ROW) this.#rowCursors.add(key)
    }
    commit()
  }

  #close(commit: Commit): void {
    if (!this.#unloading) {
      this.reads.committed(commit)
      return
    }
    const rows: Report['rows'] = new Map([...commit.rows].filter(([, { row }]) => !row))
    if (rows.size && !this.#stopped) this.#listener.report({ kind: 'unloaded', rows })
  }

  #noteCursor(commit: Commit | undefined, kind: string, key: Key, value: unknown): void {
    if (kind === ROW) this.noticed?.add(key)
    // A query collection's metadata says only which query has listed a row, for this run.
    if (this.query) {
      if (commit && kind === COLLECTION) commit.listOf = `${key}`
      return
    }
    const name = kind + JSON.stringify(key)
    if (kind === ROW && value === undefined && !this.#rowCursors.delete(name)) return
    if (kind === ROW && value !== undefined) this.#rowCursors.add(name)
    commit?.cursors.set(name, value)
  }

  #truncate(commit: Commit | undefined): void {
    if (!commit) return
    commit.truncated = true
    commit.rows.clear()
    for (const name of this.#rowCursors) commit.cursors.set(name, undefined)
    this.#rowCursors.clear()
  }

  #write(params: SyncParams, commit: Commit, message: Parameters<SyncParams['write']>[0]): void {
    const { value } = message as { value: Row }
    const key = (message as { key?: Key }).key ?? this.#config.getKey(value)
    this.noticed?.add(key)
    if (message.metadata !== undefined || message.type !== 'update')
      this.#noteCursor(commit, ROW, key, message.metadata)
    if (message.type === 'delete') {
      commit.rows.set(key, {})
      params.write(message)
      return
    }
    const earlier = commit.rows.get(key)
    const whole = this.query ? !!commit.listOf : this.#config.sync.rowUpdateMode === 'full'
    const merges = message.type === 'update' && !whole
    const row = merges ? { ...earlier?.row, ...value } : value
    const partial = merges && (!earlier || earlier.partial)
    commit.rows.set(key, { row, partial })
    // A source that resumes may insert a row that it was seeded with.
    const stored = this.hidden.base.get(key)
    const type = stored || earlier ? 'update' : message.type
    params.write({ ...message, type, value: partial ? { ...stored, ...row } : row })
  }

  #intercept(params: SyncParams): SyncParams {
    const { metadata } = params
    const listener = this.#listener
    const open: Commit[] = []
    const noting = <Api extends { set(key: never, value: unknown): void; delete(key: never): void }>(
      kind: string,
      api: Api,
    ): Api => ({
      ...api,
      set: (key: never, value: unknown): void => {
        api.set(key, value)
        this.#noteCursor(open.at(-1), kind, key, value)
      },
      delete: (key: never): void => {
        api.delete(key)
        this.#noteCursor(open.at(-1), kind, key, undefined)
      },
    })
    const fail = (error: unknown): void => this.#fail(error)
    const ifReady = (name: 'reportError' | 'reportHealthy') => (error: unknown) => {
      if (name === 'reportError') this.reads.failed()
      if (!this.#stopped) listener.health(name, error)
    }
    return {
      ...params,
      begin: (options) => {
        params.begin(options)
        open.push({ rows: new Map(), cursors: new Map(), begunAt: listener.position() })
        if (options?.snapshot) this.#truncate(open.at(-1))
      },
      write: (message) => {
        const commit = open.at(-1)
        if (commit) this.#write(params, commit, message)
        else params.write(message) // throws TanStack's own error
      },
      truncate: (options) => {
        params.truncate(options)
        this.#truncate(open.at(-1))
      },
      commit: (signal) => {
        const commit = open.pop()
        const receipt = params.commit(signal)
        if (commit && !signal?.aborted) this.#close(commit)
        return receipt
      },
      markReady: () => {
        params.markReady()
        this.reads.markedReady()
      },
      ...(params.markError
        ? { markError: fail }
        : { fail, reportError: ifReady('reportError'), reportHealthy: ifReady('reportHealthy') }),
      invalidateLoadedSubsets: listener.params.invalidateLoadedSubsets,
      metadata:
        metadata &&
        this.reads.watch({
          ...metadata,
          row: noting(ROW, metadata.row),
          collection: noting(COLLECTION, metadata.collection),
        }),
    }
  }
}
