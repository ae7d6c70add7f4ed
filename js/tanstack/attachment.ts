import type { SyncConfigRes } from '@tanstack/db'
import type { Engine } from '../engine/engine.js'
import { type CollectionUpdate, type Command, encode, Message, type RowChange, readRows } from '../engine/protocol.js'
import { guarded } from '../errors.js'
import { type Route, versionOf } from '../http/handlers.js'
import { examine } from '../http/problem.js'
import type { Preview } from '../inbox/preview.js'
import type { Key, OutboxStatus, Row } from '../types.js'
import { serverRow, storable, volatile } from '../values.js'
import { type Config, ignore, isQuery, type SyncParams } from './adapter.js'
import type { QueryCaches } from './caches.js'
import { type DemandListener, Demands } from './demands.js'
import { EarlyRows } from './early-rows.js'
import { errorIn } from './query-reads.js'
import { type Report, rowsWhere } from './reads.js'
import { Run, type RunListener } from './run.js'
import { Screen } from './screen.js'

/** What an Attachment needs of its Outbox. */
export interface Owner {
  engine: Engine
  status: OutboxStatus
  position: number
  /** Set while the wasm is late, or after it has failed to start. */
  isLate: boolean
  /** Set until the app has said who is signed in. Nothing is fetched meanwhile. */
  awaitsUser: boolean
  caches: QueryCaches
  /** Calls `show` with what is stored of a source, if that can be told before the wasm runs. */
  preview(collection: string, query: string, show: (found: Preview | 'blank') => Promise<void>): void
}

let attachments = 0

/** A wrapped collection while it syncs: its source reports to Go, and Go's rows go on its screen. */
export class Attachment implements RunListener, DemandListener {
  /** Go's name for it. Several may show one collection. */
  readonly name: string = `${++attachments}`
  readonly screen: Screen
  readonly params: SyncParams
  /** Set until Go first says what shows, if the Outbox was not ready when this began. */
  early: EarlyRows | undefined
  /** The hash of a query collection's key, once it has run. */
  query = ''
  #owner: Owner
  #config: Config
  #route: Route
  #demands: Demands
  #run: Run | undefined
  #subscription: { unsubscribe(): void } | undefined
  #attached = false
  /** The keys that were on screen when Go took over, until Go has said what they show. */
  #unconfirmed = new Set<Key>()
  #showable = false
  #sourceDone = false
  /** The source's latest failure, until it answers. */
  #trouble: unknown
  /** The run whose error the app's collection has been told of. */
  #unhealthyRun: Run | undefined
  #caughtUps = 0
  /** Counts the source's answers, so that a failure which is still being read cannot come after a later one. */
  #answers = 0
  #warned = false
  #awaitingRun: ((source: Run) => void)[] = []

  constructor(owner: Owner, config: Config, route: Route, params: SyncParams) {
    this.#owner = owner
    this.#config = config
    this.#route = route
    this.params = params
    this.screen = new Screen(params)
    this.#demands = new Demands(this.screen.rows, this)
    this.#renewEarlyRows()
  }

  /** Returns what TanStack expects of a sync function. */
  sync(detached: () => void): SyncConfigRes {
    const stopFollowing = this.params.collection.on('subscribers:change', () => this.#followSubscribers())
    // Rows that the page came with are in the collection already.
    for (const [key, row] of this.params.collection.base.entries()) this.screen.rows.set(key, row)
    this.attach()
    this.#owner.engine.flush()
    return {
      loadSubset: (options) => this.#owner.engine.closed || this.#demands.add(options),
      unloadSubset: (options) => this.#demands.remove(options),
      cleanup: () => {
        stopFollowing()
        this.stop()
        this.#endEarlyRows()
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
    const { early } = this
    if (!early || this.#owner.awaitsUser) return
    if (this.#isDisplaced) early.forgetStored()
    if (this.#owner.isLate) this.stopWaitingForGo()
    else if (early.areShown) this.#showEarlyRows()
    this.#owner.preview(this.#config.id, this.query, (found) => this.#takePreview(early, found))
  }

  #renewEarlyRows(): void {
    if (this.early) this.early.hasEnded = true
    this.early = this.#owner.status.ready ? undefined : new EarlyRows(this.screen)
  }

  async #takePreview(early: EarlyRows, found: Preview | 'blank'): Promise<void> {
    if (early.hasEnded || early.hasStored || this.#isDisplaced) return
    if (found === 'blank') {
      this.#runWithoutGo()
      return
    }
    await early.showStored(found, this.#config.getKey)
    if (!early.hasEnded && this.#owner.isLate) this.stopWaitingForGo()
    if (!early.hasEnded) this.#markReady()
  }

  /** For a wasm that is late, or has failed before it showed anything. */
  stopWaitingForGo(): void {
    if (!this.early && !this.#showable) this.#renewEarlyRows()
    this.early?.forgetDeliveries()
    this.#runWithoutGo()
  }

  /** Starts the source, with no cursor, and shows what it says. */
  #runWithoutGo(): void {
    if (this.#mayStart()) this.#start()
    if (this.early) this.early.areShown = true
    this.#showEarlyRows()
  }

  /** Writes stay on top, unless they cannot be saved. */
  #showEarlyRows(): void {
    this.early?.showInSlices(!!this.#owner.engine.failure).then(() => this.#markReadyEarly())
    this.#markReadyEarly()
  }

  /** Only Go can tell whether a failure is for the app to see, so one waits for it unless it is late. */
  #markReadyEarly(): void {
    const isOnScreen = this.early?.areShown && !this.early.slicing
    if (isOnScreen && this.#sourceDone && (!this.#trouble || this.#owner.isLate)) this.#markReady()
  }

  get #isDisplaced(): boolean {
    return this.#owner.status.blocked === 'other-user'
  }

  #mayStart(): boolean {
    return !this.#owner.engine.closed && !this.#owner.awaitsUser && !this.#isDisplaced
  }

  get run(): Run | undefined {
    return this.#run
  }

  /** Resolves with the source's run, once there is one. */
  running(): Promise<Run> {
    return this.#run ? Promise.resolve(this.#run) : this.restarted()
  }

  /** Resolves with a run of the source that begins after this call. */
  restarted(): Promise<Run> {
    if (this.#run) this.#command('restartSource')
    return new Promise((resolve) => this.#awaitingRun.push(resolve))
  }

  /** Forgets the user who is leaving. */
  clear(): void {
    this.stop()
    this.#showable = this.#sourceDone = false
    this.#recover()
    this.screen.clear()
    this.#renewEarlyRows()
    this.#unconfirmed.clear()
    const { collection } = this.params
    // The error was the last user's. On TanStack DB 1.0 only a new sync ends it.
    if (collection.status === 'error') queueMicrotask(() => collection.reload?.().catch(ignore))
  }

  stop(): void {
    this.#subscription?.unsubscribe()
    this.#run?.stop()
    if (this.#run) this.#owner.caches.noteEmptied(this.#config)
    this.#run = this.#subscription = undefined
    this.early?.forgetSource()
    this.#demands.serveFrom(undefined)
    if (this.#owner.engine.closed) this.#demands.release()
  }

  #start(cursors: [string, unknown][] = [], seed: RowChange[] = []): void {
    if (this.#run) return
    const { caches } = this.#owner
    if (isQuery(this.#config.utils) && caches.mustEmpty(this.#config)) {
      new Run(this.#config, this, [], []).emptyCache()
      caches.noteEmptied(this.#config)
    }
    const source = new Run(this.#config, this, cursors, seed)
    this.#run = source
    source.start()
    this.#followSubscribers()
    this.#serveDemands()
    for (const resolve of this.#awaitingRun.splice(0)) resolve(source)
  }

  /** A query's subsets wait until the log has been read, so that they count as later than all in it. */
  #serveDemands(): void {
    if (!this.#demands.isServed && (this.#showable || !this.#run?.query)) this.#demands.serveFrom(this.#run)
  }

  /** A query refetches on its interval, and on focus, only while it has subscribers. */
  #followSubscribers(): void {
    if (!this.params.collection.subscriberCount) {
      this.#subscription?.unsubscribe()
      this.#subscription = undefined
    } else if (this.#run?.query) this.#subscription ??= this.#run.hidden.subscribeChanges(ignore)
  }

  update(update: CollectionUpdate, values: unknown[]): void {
    const rows = readRows(update.rows, values)
    this.#endEarlyRows()
    if (this.#unconfirmed.size) for (const [key] of rows) this.#unconfirmed.delete(key)
    if (update.rows) this.screen.show(rows)
    if (update.start) {
      const cursors = (update.cursors ?? []).map(({ key, value }): [string, unknown] => [key, storable(values[value])])
      this.#start(cursors, readRows(update.seed, values))
    }
    if (update.refetch) this.needsRefetch()
    for (const txid of update.txids ?? []) this.#awaitTxid(txid)
    if (update.ready) this.#markReady()
    if (update.failed) guarded(() => (this.params.markError ?? this.params.fail)(this.#trouble))
    for (const subset of update.released ?? []) this.#demands.release(subset)
    for (const subset of update.refused ?? []) this.#demands.refuse(subset)
  }

  #endEarlyRows(): void {
    if (!this.early) return
    this.early.hasEnded = true
    this.early = undefined
    this.#unconfirmed = new Set(this.screen.rows.keys())
  }

  /** Once Go has shown every row, removes the earlier ones that another tab has renamed, dropped or wiped meanwhile. */
  dropUnknown(): void {
    this.#endEarlyRows()
    const unknown = Array.from(this.#unconfirmed, (key): RowChange => [key, undefined])
    this.#unconfirmed.clear()
    this.screen.show(unknown)
  }

  /** Calls the source's own `refetch`, and tells Go what that has read. */
  refetch(...options: unknown[]): unknown {
    const call = (): unknown => this.#config.utils?.refetch?.(...options)
    return this.#run ? this.#run.reads.refetch(call) : call()
  }

  async needsRefetch(): Promise<void> {
    const source = this.#run
    const caughtUps = this.#caughtUps
    if (!source) return
    const error = await (async () => this.refetch())().then(errorIn, (thrown) => thrown)
    if (error && !source.stopped && caughtUps === this.#caughtUps) this.#tellFailure(error, '', false)
  }

  async #awaitTxid(txid: string): Promise<void> {
    const source = this.#run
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
    if (this.#trouble) this.health('reportError', this.#trouble)
  }

  health(name: 'reportError' | 'reportHealthy', error?: unknown): void {
    if (this.params.collection.status !== 'ready') return
    if (name === 'reportError') this.#unhealthyRun = this.#run
    this.params[name]?.(error)
  }

  /** Withdraws a failure, and the errors of a run that can no longer do so itself. */
  #recover(): void {
    if (this.#trouble || this.#unhealthyRun?.stopped) this.health('reportHealthy')
    if (this.#unhealthyRun?.stopped) this.#unhealthyRun = undefined
    this.#trouble = undefined
  }

  position(): number {
    return this.#owner.position
  }

  report(report: Report): void {
    const { engine, caches } = this.#owner
    // Emptying a cache does not take a query's initial data away.
    if (report.kind === 'cached' && caches.changedHands) return
    if (report.kind === 'caughtUp') this.#caughtUps++
    this.identify(this.query)
    this.#send(report)
    // Rows are on screen when the source's commit returns, as they are without us.
    engine.flush()
    if (!this.early?.areShown) return
    const isList = report.kind === 'listed'
    if (isList && !this.#showable) this.#showEarlyRows()
    else this.early.show(isList ? undefined : [...(report.rows?.keys() ?? [])], !!engine.failure)
  }

  #send(report: Report): void {
    const { kind, subset, asOf = 0, rows = new Map(), cursors = new Map() } = report
    const copies: RowChange[] = []
    const message = new Message().put(kind, subset, asOf, rows.size)
    for (const [key, change] of rows) {
      const row = change.row && this.#keep(change.row)
      message.storedRow(key, row, versionOf(this.#route, row), change.partial)
      if (this.early) copies.push([key, row])
    }
    this.early?.take(report, copies)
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
    const source = this.#run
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
    this.#recover()
    this.#answers++
    this.identify(this.query)
    this.#command('sourceReady')
    this.#done()
  }

  failed(error: unknown): void {
    const isFirst = !this.#trouble
    this.#trouble = error || new Error()
    if (isFirst) this.#reportHealth()
    // Only an eager query can simply fetch again. Any other starts anew, and reloads its subsets.
    this.#tellFailure(this.#trouble, '', !this.#run?.query || this.#run.onDemand)
    this.#done()
  }

  loadFailed(error: unknown, subset: string): void {
    this.#tellFailure(error, subset, true)
    if (this.#owner.isLate || this.#owner.engine.failure) this.#demands.release(subset)
  }

  async #tellFailure(error: unknown, subset: string, restart: boolean): Promise<void> {
    const source = this.#run
    const answers = this.#answers
    const { problem } = await examine(error)
    if (source === this.#run && (subset || answers === this.#answers)) {
      this.#command('sourceFailed').put(subset, restart).problem(problem)
    }
  }

  #done(): void {
    this.#sourceDone = true
    this.#owner.engine.flush()
    this.#markReadyEarly()
  }
}
