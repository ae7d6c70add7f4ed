import { createCollection, type LoadSubsetOptions, type SyncConfigRes } from '@tanstack/db'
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

/** When rows were asked for: a position in the log, and the time. */
export type Asked = [position: number, time: number]

/** One commit of a source. A change with no row is a delete. */
export interface Report {
  rows: Map<Key, { row?: Row; partial?: boolean }>
  cursors: Map<string, unknown>
  asked: Asked
  full?: boolean
  fresh?: boolean
  cached?: boolean
}

export interface SourceListener {
  position(): number
  report(report: Report): void
  ready(): void
  failed(error: unknown): void
  /** The sync params of the app's collection, which takes the source's news of its health. */
  params: SyncParams
}

// A cursor's key starts with what it is: the collection's metadata or a row's.
const COLLECTION = 'c'
const ROW = 'r'

/**
 * One run of the app's source, in a hidden collection that is never mutated.
 * It turns the source's commits into Reports.
 */
export class Source {
  readonly hidden: AnyCollection
  readonly query: QueryUtils | undefined
  /** Resolves at this run's first answer: true if that was a full list, or all the changes since its cursor. */
  readonly caughtUp: Promise<boolean>
  loader: SyncConfigRes = {}
  /** While it is set, it gathers the keys of the rows that the source speaks of. */
  noticed: Set<Key> | undefined
  #answered!: (caughtUp: boolean) => void
  #config: Config
  #listener: SourceListener
  #started: Asked
  #starting = true
  #stopped = false
  /** Set while the source is made to write something that is not the server's news. */
  #quiet = false
  #fetchedAt = 0
  #fresh: boolean
  #resumed: boolean
  /** Holds an eager source's cursors until its first list, which its first markReady ends. */
  #firstList: Map<string, unknown> | undefined
  #committed = false
  #listed: boolean
  #rowCursors = new Set<string>()
  #landed = new Map<Key, Row | undefined>()
  #landedAfter = 0

  constructor(config: Config, listener: SourceListener, cursors: [string, unknown][], seed: RowChange[]) {
    this.#config = config
    this.#listener = listener
    this.query = isQuery(config.utils) ? config.utils : undefined
    this.#started = [listener.position(), Date.now()]
    this.#fresh = !cursors.some(([key]) => key[0] === COLLECTION)
    this.#resumed = !this.#fresh
    this.caughtUp = new Promise((resolve) => {
      this.#answered = resolve
    })
    this.#listed = config.syncMode === 'on-demand' || !this.#fresh
    if (!this.#listed && !this.query) this.#firstList = new Map()
    const sync = (params: SyncParams): SyncConfigRes => {
      if (!this.#fresh) this.#restore(params, cursors, seed)
      this.loader = syncResult(config.sync.sync(this.#intercept(params)))
      return this.loader
    }
    this.hidden = createCollection({
      ...ownOptions(config),
      schema: shielded(config.schema, () => this.#quiet),
      sync: { ...config.sync, sync, rowUpdateMode: 'full' },
      startSync: false,
      gcTime: 0,
    } as never) as unknown as AnyCollection
  }

  start(): void {
    try {
      this.hidden.startSyncImmediate()
    } catch (error) {
      console.error(error)
      this.#fail(error)
    }
    this.#starting = false
  }

  get stopped(): boolean {
    return this.#stopped
  }

  /** Stops the source, which empties its own cache too. */
  stop(): void {
    this.#stopped = true
    this.#answered(false)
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
    if (this.#config.syncMode === 'on-demand') this.#quietly(() => this.query?.writeUpsert([]).catch(ignore))
  }

  /** Unloading frees the source's memory. It does not mean that the rows are gone. */
  unload(options: LoadSubsetOptions): void {
    this.#quietly(() => this.loader.unloadSubset?.(options))
  }

  #fail(error: unknown): void {
    this.#answered(false)
    if (!this.#stopped) this.#listener.failed(error)
  }

  #quietly(write: () => unknown): void {
    const was = this.#quiet
    this.#quiet = true
    try {
      write()
    } finally {
      this.#quiet = was
    }
  }

  /** Tells a query collection of delivered rows, which makes them outlast a fetch that is on its way. */
  land(rows: RowChange[], after: number): void {
    const { query } = this
    if (!query || !this.#listed) return
    if (!this.#landed.size) {
      this.#landedAfter = after
      // The source may be in the middle of a commit.
      queueMicrotask(() => {
        const landed = this.#landed
        this.#landed = new Map()
        if (!this.#stopped) this.#quietly(() => writeToQuery(query, this.hidden, landed).catch(ignore))
      })
    }
    for (const [key, row] of rows) this.#landed.set(key, row)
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

  #open(): Report & { truncated?: boolean; fetched?: boolean } {
    const { query } = this
    const position = this.#listener.position()
    const report = { rows: new Map(), cursors: new Map(), asked: [position, Date.now()] as Asked }
    if (!query) return this.#firstList ? { ...report, asked: this.#started } : report
    // When a fetch began is not known. It need not be, for the deliveries that the query was told of.
    const fetched = query.dataUpdatedAt !== this.#fetchedAt
    const asked: Asked = this.#listed ? [this.#landed.size ? this.#landedAfter : position, 0] : this.#started
    this.#fetchedAt = query.dataUpdatedAt
    const isList = fetched && this.#config.syncMode !== 'on-demand'
    return { ...report, asked, fetched, full: isList && !this.#starting, cached: isList && this.#starting }
  }

  #close(report: Report): void {
    if (this.#quiet || this.#stopped) return
    this.#committed = true
    if (this.#firstList) {
      for (const [key, value] of report.cursors) this.#firstList.set(key, value)
      report.cursors = report.full ? this.#firstList : new Map()
    }
    if (report.full) {
      report.rows = new Map(Array.from(this.hidden.base.entries(), ([key, row]) => [key, { row }]))
      this.#firstList = undefined
      this.#listed = true
      this.#answered(true)
    }
    if (this.#listed) {
      report.fresh = this.#fresh
      this.#fresh = false
    }
    this.#listener.report(report)
    if (report.full) this.#listener.ready()
  }

  #intercept(params: SyncParams): SyncParams {
    const { metadata } = params
    const listener = this.#listener
    const open: (Report & { fetched?: boolean })[] = []
    const note = (kind: string, key: Key, value: unknown): void => {
      if (kind === ROW) this.noticed?.add(key)
      // A query collection's metadata says only which query owns a row, for this run.
      if (this.query) return
      const name = kind + JSON.stringify(key)
      if (kind === ROW && value === undefined && !this.#rowCursors.delete(name)) return
      if (kind === ROW && value !== undefined) this.#rowCursors.add(name)
      open.at(-1)?.cursors.set(name, value)
    }
    const noting = <Api extends { set(key: never, value: unknown): void; delete(key: never): void }>(
      kind: string,
      api: Api,
    ): Api => ({
      ...api,
      set(key: never, value: unknown): void {
        api.set(key, value)
        note(kind, key, value)
      },
      delete(key: never): void {
        api.delete(key)
        note(kind, key, undefined)
      },
    })
    const truncate = (report: Report | undefined): void => {
      if (!report) return
      report.full = true
      report.rows.clear()
      for (const name of this.#rowCursors) report.cursors.set(name, undefined)
      this.#rowCursors.clear()
    }
    const fail = (error: unknown): void => this.#fail(error)
    const ifReady = (name: 'reportError' | 'reportHealthy') => (error: unknown) => {
      if (!this.#stopped && listener.params.collection.status === 'ready') listener.params[name](error)
    }
    return {
      ...params,
      begin: (options) => {
        params.begin(options)
        open.push(this.#open())
        if (options?.snapshot) truncate(open.at(-1))
      },
      write: (message) => {
        const report = open.at(-1)
        if (!report) return params.write(message) // throws TanStack's own error
        const { value } = message as { value: Row }
        const key = (message as { key?: Key }).key ?? this.#config.getKey(value)
        this.noticed?.add(key)
        if (message.metadata !== undefined || message.type !== 'update') note(ROW, key, message.metadata)
        if (message.type === 'delete') {
          report.rows.set(key, {})
          return params.write(message)
        }
        const earlier = report.rows.get(key)
        const whole = this.query ? report.fetched || this.#quiet : this.#config.sync.rowUpdateMode === 'full'
        const merges = message.type === 'update' && !whole
        const row = merges ? { ...earlier?.row, ...value } : value
        const partial = merges && (!earlier || earlier.partial)
        report.rows.set(key, { row, partial })
        // A source that resumes may insert a row that it was seeded with.
        const stored = this.hidden.base.get(key)
        const type = stored || earlier ? 'update' : message.type
        params.write({ ...message, type, value: partial ? { ...stored, ...row } : row })
      },
      truncate: (options) => {
        params.truncate(options)
        truncate(open.at(-1))
      },
      commit: (signal) => {
        const report = open.pop()
        const receipt = params.commit(signal)
        if (report && !signal?.aborted) this.#close(report)
        return receipt
      },
      markReady: () => {
        params.markReady()
        // With no commit before it, markReady is as likely to follow a failure as an empty list.
        if (this.#firstList && this.#committed) this.#close({ ...this.#open(), full: true })
        this.#firstList = undefined
        this.#listed ||= !this.query
        // A source that is ready as it starts has not heard from its server.
        this.#answered(this.#resumed && !this.#starting)
        if (!this.#stopped) listener.ready()
      },
      ...(params.markError
        ? { markError: fail }
        : { fail, reportError: ifReady('reportError'), reportHealthy: ifReady('reportHealthy') }),
      invalidateLoadedSubsets: listener.params.invalidateLoadedSubsets,
      metadata: metadata && {
        ...metadata,
        row: noting(ROW, metadata.row),
        collection: noting(COLLECTION, metadata.collection),
      },
    }
  }
}

/** Writes confirmed rows, and the keys of those that are gone, into a query collection and its cache. */
export async function writeToQuery(
  query: QueryUtils,
  collection: AnyCollection,
  rows: Map<Key, Row | undefined>,
): Promise<void> {
  await query.writeBatch(() => {
    query.writeUpsert([...rows.values()].filter((row) => row !== undefined))
    query.writeDelete([...rows.keys()].filter((key) => !rows.get(key) && collection.base.has(key)))
  })
}
