import type { Transaction } from '@tanstack/db'
import { type ActionOptions, createAction } from './actions.js'
import { Attachment, type Owner } from './attachment.js'
import { mutationHandlers, routeOf } from './collection.js'
import { Engine, type EngineListener } from './engine.js'
import { EntryList } from './entries.js'
import { closed, guarded, type OutboxError } from './errors.js'
import { Flights } from './flights.js'
import { type Command, decode, encode, readError, type Update } from './protocol.js'
import { Submitter, type Target } from './submit.js'
import {
  type AnyCollection,
  type Config,
  ignore,
  ownOptions,
  type SyncParams,
  shielded,
  withUtils,
} from './tanstack.js'
import type { CollectionHandlers, Key, OutboxOptions, OutboxStatus } from './types.js'
import { Copier, markBlobs } from './values.js'

export const IDLE: OutboxStatus = Object.freeze({
  ready: false,
  leader: false,
  blocked: null,
  pending: 0,
  inFlight: 0,
  failed: 0,
  unsaved: 0,
})

/** As many aliases as Go keeps. */
const ALIAS_LIMIT = 10_000

/** The Outbox when it is enabled: joins TanStack's collections to the Tab in Go. */
export class Durable implements Owner, EngineListener {
  readonly engine: Engine
  readonly entries: EntryList
  status: OutboxStatus = IDLE
  position = 0
  previewing = false
  wiped = false
  ready!: Promise<void>
  #starting: { resolve(): void; reject(error: unknown): void } | undefined
  #options: OutboxOptions
  #user: string | null
  /** Counts the users, so that what an earlier one's Tab still says is not shown. */
  #session = 0
  #flights: Flights
  #submitter: Submitter
  #attachments = new Map<string, Attachment>()
  #aliases = new Map<unknown, Key>()
  #notify: () => void
  #unsubscribe: (() => void) | undefined
  #closing: Promise<void> | undefined
  #warned = false

  constructor(options: OutboxOptions, notify: () => void) {
    this.#options = options
    this.#user = options.user as string | null
    this.#notify = notify
    this.engine = new Engine(options, this)
    this.#flights = new Flights(this.engine, options)
    this.#submitter = new Submitter(this.engine)
    this.entries = new EntryList((on) => {
      this.engine.command('watch').put(on)
      if (this.engine.failure) this.entries.params?.markReady()
    })
    this.#open()
    const { connectivity } = options
    this.#unsubscribe = connectivity?.subscribe(() => {
      this.engine.command('online').put(!!connectivity.isOnline())
    })
  }

  #open(): void {
    const {
      name,
      store = 'indexeddb',
      persist = true,
      version = 1,
      concurrency = 0,
      maxAttempts = 0,
      connectivity,
      migrate,
    } = this.#options
    if (!this.#starting) {
      this.ready = new Promise((resolve, reject) => {
        this.#starting = { resolve, reject }
      })
      this.ready.catch(ignore)
    }
    this.engine
      .command('open')
      .put(++this.#session, encode(name), typeof store === 'string' ? store : 'remote', persist, encode(this.#user))
      .put(version, concurrency, maxAttempts, !connectivity, !!connectivity && !connectivity.isOnline(), !!migrate)
  }

  #setStatus(status: OutboxStatus): void {
    this.status = Object.freeze(status)
    if (status.ready) {
      this.#starting?.resolve()
      this.#starting = undefined
    }
    for (const attachment of this.#attachments.values()) attachment.statusChanged()
    this.#notify()
  }

  update(update: Update, values: unknown[]): void {
    // A listener may switch users at any point below.
    const isCurrent = (): boolean => update.session === this.#session
    if (!isCurrent()) return
    if (update.fatal) {
      this.engine.fail(readError(update.fatal, values))
      return
    }
    this.#submitter.handOff()
    const positionBefore = this.position
    this.position = update.position
    this.previewing = false
    this.#flights.abort(update.aborted ?? [])
    for (const request of update.requests ?? []) {
      if (isCurrent() && !this.engine.closed) this.#flights.fly(request, values, this.#user)
    }
    for (const [old, key] of update.aliases ?? []) {
      this.#aliases.set(decode(old), decode(key))
      if (this.#aliases.size > ALIAS_LIMIT) this.#aliases.delete(this.#aliases.keys().next().value)
    }
    for (const name of update.stopped ?? []) if (isCurrent()) this.#attachments.get(name)?.stop()
    for (const change of update.collections ?? []) {
      if (isCurrent()) guarded(() => this.#attachments.get(change.collection)?.update(change, values, positionBefore))
    }
    if (isCurrent()) this.entries.update(update, values)
    if (isCurrent() && update.status)
      this.#setStatus({ ...IDLE, ...update.status, blocked: update.status.blocked || null })
  }

  delayed(): void {
    if (this.engine.running) return
    this.previewing = true
    for (const attachment of this.#attachments.values()) attachment.preview()
  }

  failed(error: OutboxError): void {
    this.#flights.abort()
    this.#starting?.reject(error)
    // After a crash what is on screen is saved, and stays. After a failed start it is rolled back.
    if (!this.position) this.delayed()
    this.entries.params?.markReady()
    this.#setStatus({ ...this.status, ready: false, leader: false })
  }

  collectionOptions(source: Config, handlers: CollectionHandlers): Config {
    const route = routeOf(source, handlers)
    const name = encode(source.id)
    const target: Target = { name, route }
    let collection: AnyCollection
    this.#flights.addCollection(source.id, route)
    const sync = (params: SyncParams): object => {
      collection = params.collection
      if (!this.#submitter.targets.has(collection)) this.#followAliases(collection)
      this.#submitter.targets.set(collection, target)
      const attachment = new Attachment(this, source, route, params)
      // Hot reload makes a collection anew under the same id. The newest is the one that is kept up to date.
      this.#attachments.get(name)?.stop()
      this.#attachments.set(name, attachment)
      target.attachment = attachment
      return attachment.sync(() => {
        target.attachment = undefined
        if (this.#attachments.get(name) !== attachment) return
        this.#attachments.delete(name)
        this.engine.command('detach').put(name)
      })
    }
    const options = {
      ...ownOptions(source),
      ...mutationHandlers(route, (transaction) => this.persist(transaction)),
      schema: shielded(source.schema),
      sync: { sync, rowUpdateMode: 'full' as const, getSyncMetadata: source.sync.getSyncMetadata },
    }
    return withUtils(options, (key, change) => {
      if (route.pacing && !this.#warned) console.warn('wasm-outbox: pacing is ignored, since the Outbox folds writes.')
      this.#warned ||= !!route.pacing
      return collection.update(key, change)
    })
  }

  /** Lets a component that still holds a temp id write to its row. */
  #followAliases(collection: AnyCollection): void {
    const follow = (key: unknown): unknown => (Array.isArray(key) ? key.map(follow) : (this.#aliases.get(key) ?? key))
    for (const method of ['insert', 'update', 'delete'] as const) {
      const write = collection[method].bind(collection) as (...args: unknown[]) => Transaction
      collection[method] = (first: unknown, ...rest: unknown[]) => {
        const subject = method === 'insert' ? first : follow(first)
        if (method === 'update')
          for (const key of Array.isArray(subject) ? subject : [subject]) markBlobs(collection.get(key as Key))
        return this.#submitter.inTurn(() => write(subject, ...rest))
      }
    }
  }

  createOfflineAction(options: ActionOptions): (payload: unknown) => Transaction {
    const run = createAction(options, (checked) => {
      const copier = new Copier()
      const payload = copier.value(checked, 'payload')
      const lane = options.lane && `${options.lane(checked)}`
      return (transaction) => this.#submitter.submit(transaction, { name: options.name, lane, payload, copier })
    })
    this.#flights.addAction(options.name, options.mutationFn)
    return run
  }

  persist(transaction: Transaction): Promise<unknown> {
    return this.#submitter.submit(transaction)
  }

  saved(transaction: Transaction): Promise<void> {
    return this.#submitter.saved(transaction)
  }

  /** Sends a command now, and waits for Go's answer. */
  ask(command: Command, ...fields: (string | number | boolean)[]): Promise<number> {
    return new Promise((resolve, reject) => {
      if (command === 'reset') {
        this.wiped = true
        this.#flights.abort()
        if (!this.engine.running) for (const attachment of this.#attachments.values()) attachment.clear()
      }
      this.engine.call(command, { resolve, reject }).put(...fields)
      this.engine.flush()
    })
  }

  async setUser(user: string | null): Promise<void> {
    if (user === this.#user || this.engine.closed) {
      await this.ask('claim')
      return this.ready
    }
    this.engine.call('close', { resolve: ignore, reject: ignore })
    this.#submitter.handOff()
    this.#user = user
    this.wiped = true
    this.position = 0
    this.#aliases.clear()
    this.#open()
    this.#flights.abort()
    this.#flights.announceAll()
    for (const attachment of this.#attachments.values()) attachment.clear()
    for (const attachment of this.#attachments.values()) attachment.attach()
    this.entries.restart()
    this.#setStatus(IDLE)
    if (this.engine.failure) this.#starting?.reject(this.engine.failure)
    return this.ready
  }

  close(): Promise<void> {
    this.engine.closed = true
    this.#closing ??= (async (): Promise<void> => {
      this.#unsubscribe?.()
      this.#flights.abort()
      for (const attachment of this.#attachments.values()) attachment.stop()
      await this.ask('close').catch(ignore)
      this.engine.fail(closed())
    })()
    return this.#closing
  }
}
