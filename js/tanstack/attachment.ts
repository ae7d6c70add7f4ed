import type { SyncConfigRes } from '@tanstack/db'
import type { Engine } from '../engine/engine.js'
import { type CollectionUpdate, type Command, encode, Message, type RowChange, readRows } from '../engine/protocol.js'
import { guarded } from '../errors.js'
import { type Route, versionOf } from '../http/handlers.js'
import { examine } from '../http/problem.js'
import type { Key, OutboxStatus, Row } from '../types.js'
import { serverRow, storable, volatile } from '../values.js'
import { type Config, ignore, isQuery, type SyncParams } from './adapter.js'
import type { QueryCaches } from './caches.js'
import { type DemandListener, Demands } from './demands.js'
import { errorIn } from './query-reads.js'
import { type Report, rowsWhere } from './reads.js'
import { Screen } from './screen.js'
import { Source, type SourceListener } from './source.js'

/** What an Attachment needs of its Outbox. */
export interface Owner {
  engine: Engine
  status: OutboxStatus
  position: number
  /** Set while the wasm is late, or after it has failed to start. */
  previewing: boolean
  /** Set until the app has said who is signed in. Nothing is fetched meanwhile. */
  awaitsUser: boolean
  caches: QueryCaches
}

let attachments = 0

/** A wrapped collection while it syncs: its source reports to Go, and Go's rows go on its screen. */
export class Attachment implements SourceListener, DemandListener {
  /** Go's name for it. Several may show one collection. */
  readonly name: string = `${++attachments}`
  readonly screen: Screen
  readonly params: SyncParams
  /** The keys written before the wasm was up. */
  readonly written: Set<Key> = new Set()
  /** The hash of a query collection's key, once it has run. */
  query = ''
  #owner: Owner
  #config: Config
  #route: Route
  #demands: Demands
  #source: Source | undefined
  #subscription: { unsubscribe(): void } | undefined
  #attached = false
  #showable = false
  #sourceDone = false
  #trouble: unknown
  /** Counts the source's answers, so that a failure which is still being read cannot come after a later one. */
  #answers = 0
  #warned = false
  #awaitingRun: ((source: Source) => void)[] = []

  constructor(owner: Owner, config: Config, route: Route, params: SyncParams) {
    this.#owner = owner
    this.#config = config
    this.#route = route
    this.params = params
    this.screen = new Screen(params)
    this.#demands = new Demands(this.screen.rows, this)
  }

  /** Returns what TanStack expects of a sync function. */
  sync(detached: () => void): SyncConfigRes {
    const stopFollowing = this.params.collection.on('subscribers:change', () => this.#followSubscribers())
    // Rows that the page came with are in the collection already.
    for (const [key, row] of this.params.collection.base.entries()) this.screen.rows.set(key, row)
    this.attach()
    this.#owner.engine.flush()
    return {
      loadSubset: (options) => this.#demands.add(options),
      unloadSubset: (options) => this.#demands.remove(options),
      cleanup: () => {
        stopFollowing()
        this.stop()
        this.#command('detach')
        detached()
      },
    }
  }

  #command(name: Command): Message {
    return this.#owner.engine.command(name).put(this.name)
  }

  /** Joins the current user's Tab. */
  attach(): void {
    this.#attached = false
    this.startEarly()
    this.identify(this.query)
  }

  identify(query: string): void {
    if (this.#attached && query === this.query) return
    const { id, syncMode, utils } = this.#config
    this.#attached = true
    this.query = query
    this.#command('attach').put(encode(id), query, syncMode === 'on-demand', !!utils?.refetch, isQuery(utils))
    this.#demands.announce()
    const rows = rowsWhere(this.params.collection, (row) => !row.$hasPendingWrites)
    if (rows.size) this.#send({ kind: 'cached', rows })
  }

  /** Does what need not wait for Go. */
  startEarly(): void {
    // A query needs no cursor, so its fetch can overlap the wasm's start.
    if (isQuery(this.#config.utils) && this.#mayStart()) this.#start()
    if (this.#owner.previewing) this.preview()
  }

  #mayStart(): boolean {
    const { engine, awaitsUser, status } = this.#owner
    return !engine.closed && !awaitsUser && status.blocked !== 'other-user'
  }

  get source(): Source | undefined {
    return this.#source
  }

  /** Resolves with the source's run, once there is one. */
  running(): Promise<Source> {
    return this.#source ? Promise.resolve(this.#source) : this.restarted()
  }

  /** Resolves with a run of the source that begins after this call. */
  restarted(): Promise<Source> {
    if (this.#source) this.#command('restartSource')
    return new Promise((resolve) => this.#awaitingRun.push(resolve))
  }

  /** Forgets the user who is leaving. */
  clear(): void {
    this.stop()
    this.#showable = false
    this.screen.clear()
  }

  stop(): void {
    this.#subscription?.unsubscribe()
    this.#source?.stop()
    if (this.#source) this.#owner.caches.noteEmptied(this.#config)
    this.#source = this.#subscription = undefined
    this.#demands.serveFrom(undefined)
  }

  #start(cursors: [string, unknown][] = [], seed: RowChange[] = []): void {
    if (this.#source) return
    const { caches } = this.#owner
    if (isQuery(this.#config.utils) && caches.mustEmpty(this.#config)) {
      new Source(this.#config, this, [], []).emptyCache()
      caches.noteEmptied(this.#config)
    }
    const source = new Source(this.#config, this, cursors, seed)
    this.#source = source
    source.start()
    this.#followSubscribers()
    this.#serveDemands()
    for (const resolve of this.#awaitingRun.splice(0)) resolve(source)
  }

  /** A query's subsets wait until the log has been read, so that they count as later than all in it. */
  #serveDemands(): void {
    if (!this.#demands.isServed && (this.#showable || !this.#source?.query)) this.#demands.serveFrom(this.#source)
  }

  /** A query refetches on its interval, and on focus, only while it has subscribers. */
  #followSubscribers(): void {
    if (!this.params.collection.subscriberCount) {
      this.#subscription?.unsubscribe()
      this.#subscription = undefined
    } else if (this.#source?.query) this.#subscription ??= this.#source.hidden.subscribeChanges(ignore)
  }

  update(update: CollectionUpdate, values: unknown[]): void {
    if (update.rows) this.screen.show(readRows(update.rows, values))
    if (update.start) {
      const cursors = (update.cursors ?? []).map(({ key, value }): [string, unknown] => [key, storable(values[value])])
      this.#start(cursors, readRows(update.seed, values))
    }
    if (update.refetch) this.#refetchForGo()
    for (const txid of update.txids ?? []) this.#awaitTxid(txid)
    if (update.ready) this.#markReady()
    if (update.failed) guarded(() => (this.params.markError ?? this.params.fail)(this.#trouble))
    for (const subset of update.released ?? []) this.#demands.release(subset)
    for (const subset of update.refused ?? []) this.#demands.refuse(subset)
  }

  /** Calls the source's own `refetch`, and tells Go what that has read. */
  refetch(...options: unknown[]): unknown {
    const call = (): unknown => this.#config.utils?.refetch?.(...options)
    return this.#source ? this.#source.reads.refetch(call) : call()
  }

  async #refetchForGo(): Promise<void> {
    const source = this.#source
    if (!source) return
    const error = await (async () => this.refetch())().then(errorIn, (thrown) => thrown)
    if (error && !source.stopped) this.#tellFailure(error, '', false)
  }

  async #awaitTxid(txid: string): Promise<void> {
    const source = this.#source
    // A source that has not seen it in time may still push the row.
    const seen = await (async () => this.#config.utils?.awaitTxId?.(JSON.parse(txid)))().catch(ignore)
    if (seen && !source?.stopped) this.#command('synced').put(txid)
  }

  #markReady(): void {
    this.#showable = true
    guarded(this.params.markReady)
    this.#reportHealth()
    this.#serveDemands()
  }

  #reportHealth(): void {
    if (this.#trouble && this.params.collection.status === 'ready') this.params.reportError?.(this.#trouble)
  }

  /** Shows the source's own rows while there is no Go to say what to show. Writes stay on top unless they have failed. */
  preview(keys?: Iterable<Key>): void {
    const { engine } = this.#owner
    if (this.#mayStart()) this.#start()
    const { rows } = this.screen
    const base = this.#source?.hidden.base
    const changes = Array.from(keys ?? [...rows.keys(), ...(base?.keys() ?? [])])
      .filter((key) => engine.failure || !this.written.has(key))
      .map((key): RowChange => [key, base?.get(key)])
    this.screen.show(changes)
    if (this.#sourceDone) this.#markReady()
  }

  position(): number {
    return this.#owner.position
  }

  report(report: Report): void {
    const { engine, previewing, caches } = this.#owner
    // Emptying a cache does not take a query's initial data away.
    if (report.kind === 'cached' && caches.changedHands) return
    this.identify(this.query)
    this.#send(report)
    // Rows are on screen when the source's commit returns, as they are without us.
    engine.flush()
    if (previewing) this.preview(report.kind === 'listed' ? undefined : (report.rows?.keys() ?? []))
  }

  #send({ kind, subset, asOf = 0, rows = new Map(), cursors = new Map() }: Report): void {
    const message = new Message().put(kind, subset, asOf, rows.size)
    for (const [key, change] of rows) {
      const row = change.row && this.#keep(change.row)
      message.storedRow(key, row, versionOf(this.#route, row), change.partial)
    }
    message.put(cursors.size)
    for (const [key, value] of cursors) message.put(key).value(storable(value))
    this.#command('ingest').append(message)
  }

  #keep(row: Row): Row {
    const copy = serverRow(row)
    if (volatile.has(copy) && !this.#warned) {
      this.#warned = true
      console.warn(
        `wasm-outbox: rows of ${encode(this.#config.id)} hold class instances or functions, so they are not kept offline.`,
      )
    }
    return copy
  }

  emptied(): void {
    const source = this.#source
    // The source is in the middle of a commit.
    queueMicrotask(() => {
      if (!source?.stopped) this.#demands.serveFrom(source)
    })
  }

  want(subset: string, isWindow: boolean): void {
    this.#command('want').put(subset, isWindow)
  }

  unwant(subset: string): void {
    this.#command('unwant').put(subset)
  }

  ready(): void {
    if (this.#trouble && this.params.collection.status === 'ready') this.params.reportHealthy?.()
    this.#trouble = undefined
    this.#answers++
    this.identify(this.query)
    this.#command('sourceReady')
    this.#done()
  }

  failed(error: unknown): void {
    if (!this.#trouble) {
      this.#trouble = error || new Error()
      this.#reportHealth()
    }
    // Only an eager query can simply fetch again. Any other starts anew, and reloads its subsets.
    this.#tellFailure(this.#trouble, '', !this.#source?.query || this.#source.onDemand)
    this.#done()
  }

  loadFailed(error: unknown, subset: string): void {
    this.#tellFailure(error, subset, true)
    if (this.#owner.previewing) this.#demands.release(subset)
  }

  async #tellFailure(error: unknown, subset: string, restart: boolean): Promise<void> {
    const source = this.#source
    const answers = this.#answers
    const { problem } = await examine(error)
    if (source === this.#source && (subset || answers === this.#answers)) {
      this.#command('sourceFailed').put(subset, restart).problem(problem)
    }
  }

  #done(): void {
    this.#sourceDone = true
    this.#owner.engine.flush()
    if (this.#owner.previewing) this.#markReady()
  }
}
