import type { SyncConfigRes } from '@tanstack/db'
import type { Engine } from '../engine/engine.js'
import { type CollectionUpdate, encode, Message, type RowChange, readRows } from '../engine/protocol.js'
import { guarded } from '../errors.js'
import { type Route, versionOf } from '../http/handlers.js'
import type { Key, OutboxStatus, Row } from '../types.js'
import { serverRow, storable, volatile } from '../values.js'
import { type Config, ignore, isQuery, type SyncParams } from './adapter.js'
import type { QueryCaches } from './caches.js'
import { Demands } from './demands.js'
import { Screen } from './screen.js'
import { type Report, Source, type SourceListener } from './source.js'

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

/** A wrapped collection while it syncs: its source reports to Go, and Go's rows go on its screen. */
export class Attachment implements SourceListener {
  readonly screen: Screen
  readonly params: SyncParams
  #owner: Owner
  #config: Config
  #route: Route
  #name: string
  #demands: Demands
  #source: Source | undefined
  #subscription: { unsubscribe(): void } | undefined
  #showable = false
  #sourceDone = false
  #trouble: unknown
  #warned = false
  #awaitingRun: ((source: Source) => void)[] = []

  constructor(owner: Owner, config: Config, route: Route, params: SyncParams) {
    this.#owner = owner
    this.#config = config
    this.#route = route
    this.#name = encode(config.id)
    this.params = params
    this.screen = new Screen(params)
    this.#demands = new Demands(this.screen.rows, this)
  }

  /** Returns what TanStack expects of a sync function. */
  sync(detached: () => void): SyncConfigRes {
    const stopFollowing = this.params.collection.on('subscribers:change', () => this.#followSubscribers())
    this.attach()
    this.#owner.engine.flush()
    return {
      loadSubset: (options) => this.#demands.add(options),
      unloadSubset: (options) => this.#demands.remove(options),
      cleanup: () => {
        stopFollowing()
        this.stop()
        detached()
      },
    }
  }

  attach(): void {
    this.#owner.engine.command('attach').put(this.#name)
    this.startEarly()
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

  /** Resolves with the source's run, once there is one. */
  running(): Promise<Source> {
    return this.#source ? Promise.resolve(this.#source) : this.restarted()
  }

  /** Resolves with a run of the source that begins after this call. */
  restarted(): Promise<Source> {
    if (this.#source) this.#owner.engine.command('restartSource').put(this.#name)
    return new Promise((resolve) => this.#awaitingRun.push(resolve))
  }

  /** Forgets the user who is leaving. */
  clear(): void {
    this.stop()
    this.#showable = false
    this.statusChanged()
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
    this.#demands.serveFrom(source)
    for (const resolve of this.#awaitingRun.splice(0)) resolve(source)
  }

  /** A query refetches on its interval, and on focus, only while it has subscribers. */
  #followSubscribers(): void {
    if (!this.params.collection.subscriberCount) {
      this.#subscription?.unsubscribe()
      this.#subscription = undefined
    } else if (this.#source?.query) this.#subscription ??= this.#source.hidden.subscribeChanges(ignore)
  }

  update(update: CollectionUpdate, values: unknown[], positionBefore: number): void {
    if (update.rows) this.screen.show(readRows(update.rows, values))
    if (update.start) {
      const cursors = (update.cursors ?? []).map(({ key, value }): [string, unknown] => [key, storable(values[value])])
      this.#start(cursors, readRows(update.seed, values))
    }
    if (update.landed) this.#source?.land(readRows(update.landed, values), positionBefore)
    if (update.refetch) this.#refetch()
    if (update.ready) this.#markReady()
  }

  #refetch(): void {
    if (this.#source) Promise.resolve(this.#config.utils?.refetch?.()).catch(ignore)
  }

  statusChanged(): void {
    const { blocked } = this.#owner.status
    this.#demands.release(this.#showable, blocked === 'offline' || blocked === 'other-user' || !!this.#trouble)
  }

  #markReady(): void {
    this.#showable = true
    guarded(this.params.markReady)
    this.#reportHealth()
    this.statusChanged()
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

  /** The keys written before the wasm was up. */
  readonly written: Set<Key> = new Set()

  position(): number {
    return this.#owner.position
  }

  report({ rows, cursors, asked, full, fresh, cached }: Report): void {
    const { engine, previewing } = this.#owner
    // Emptying a cache does not take a query's initial data away.
    if (cached && this.#owner.caches.changedHands) {
      queueMicrotask(() => this.#refetch())
      return
    }
    if (!rows.size && !cursors.size && !full && !fresh) return
    const message = new Message().put(
      this.#name,
      !!full,
      !!fresh,
      !!cached,
      !this.#route.canRefetch,
      ...asked,
      rows.size,
    )
    for (const [key, change] of rows) {
      const row = change.row && this.#keep(change.row)
      message.storedRow(key, row, versionOf(this.#route, row), change.partial)
    }
    message.put(cursors.size)
    for (const [key, value] of cursors) message.put(key).value(storable(value))
    engine.command('ingest').append(message)
    // Rows are on screen when the source's commit returns, as they are without us.
    engine.flush()
    if (previewing) this.preview(full ? undefined : rows.keys())
  }

  #keep(row: Row): Row {
    const copy = serverRow(row)
    if (volatile.has(copy) && !this.#warned) {
      this.#warned = true
      console.warn(
        `wasm-outbox: rows of ${this.#name} hold class instances or functions, so they are not kept offline.`,
      )
    }
    return copy
  }

  ready(): void {
    if (this.#trouble && this.params.collection.status === 'ready') this.params.reportHealthy?.()
    this.#trouble = undefined
    this.#owner.engine.command('sourceReady').put(this.#name)
    this.#done()
  }

  failed(error: unknown): void {
    if (!this.#trouble) {
      this.#trouble = error || new Error()
      this.#reportHealth()
    }
    // Only an eager query can simply fetch again. Any other starts anew, and reloads its subsets.
    const restart = !this.#source?.query || this.#config.syncMode === 'on-demand'
    this.#owner.engine.command('sourceFailed').put(this.#name, restart)
    this.#done()
  }

  #done(): void {
    this.#sourceDone = true
    this.#owner.engine.flush()
    if (this.#owner.previewing) this.#markReady()
    else this.statusChanged()
  }
}
