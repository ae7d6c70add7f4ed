import type { Transaction } from '@tanstack/db'
import { closed, guarded, OutboxError } from '../errors.js'
import { type EarlyStatus, Inbox, type InboxListener } from '../inbox/inbox.js'
import type { Preview } from '../inbox/preview.js'
import { nextTask } from '../next-task.js'
import { check, SET_USER } from '../options.js'
import { IDLE } from '../status.js'
import { type ActionOptions, createAction } from '../tanstack/actions.js'
import {
  type AnyCollection,
  type Config,
  ignore,
  ownOptions,
  type SyncParams,
  shielded,
  withUtils,
  wrapForEachClient,
} from '../tanstack/adapter.js'
import { Attachment, type Owner } from '../tanstack/attachment.js'
import { QueryCaches } from '../tanstack/caches.js'
import { Checker } from '../tanstack/checks.js'
import { mutationHandlers, routeOf } from '../tanstack/collection.js'
import { EntryList } from '../tanstack/entries.js'
import type { RowStates } from '../tanstack/row-states.js'
import { Submitter, type Target } from '../tanstack/submit.js'
import { followedUtils } from '../tanstack/utils.js'
import type { CollectionHandlers, Correction, Key, OutboxOptions, OutboxStatus, Row } from '../types.js'
import { Copier, markInstances } from '../values.js'
import { Waker } from '../waker.js'
import { Corrections } from './corrections.js'
import { Engine, type EngineListener } from './engine.js'
import type { Flights } from './flights.js'
import { opening } from './opening.js'
import { type Command, encode, type Message, readError, type Update } from './protocol.js'
import { Sender } from './sender.js'
import { previewStates, statesOf, updateStates } from './states.js'

/** The Outbox when it is enabled: joins TanStack's collections to the Tab in Go. */
export class Durable implements Owner, EngineListener, InboxListener {
  readonly engine: Engine
  readonly entries: EntryList
  readonly caches: QueryCaches
  position = 0
  isLate = false
  awaitsUser = true
  ready!: Promise<void>
  #starting: { resolve(): void; reject(error: unknown): void } | undefined
  #options: OutboxOptions
  #user: string | null = null
  #status = IDLE
  /** The status that subscribers last heard. */
  #told = IDLE
  #telling = false
  /** Counts the users, so that what an earlier one's Tab still says is not shown. */
  #session = 1
  /** This tab's resets that have not ended. */
  #resets = 0
  /** Counts the wipes, so that rows which were read before one are not shown. */
  #wipes = 0
  #showing: Promise<unknown>[] = []
  #flights: Flights
  #submitter: Submitter
  #corrections: Corrections
  #sender: Sender
  #inbox: Inbox | undefined
  /** What the inbox has counted, until Go has. */
  #earlyCounts: EarlyStatus | undefined
  #waker: Waker | undefined
  #attachments = new Map<string, Attachment>()
  #states: RowStates
  #notify: () => void
  #unsubscribe: (() => void) | undefined
  #closing: Promise<void> | undefined
  #warned = false
  #identified!: (user: string | null) => void
  #noteLate!: () => void
  /** Resolves if the wasm is slow to come, or cannot. */
  #late = new Promise<void>((resolve) => {
    this.#noteLate = resolve
  })

  constructor(options: OutboxOptions, notify: () => void) {
    this.#options = options
    this.caches = new QueryCaches(options.name)
    this.#notify = notify
    this.engine = new Engine(options, this)
    this.#inbox = Inbox.fits(options) ? new Inbox(options, this.engine, this) : undefined
    const firstUser = new Promise<string | null>((resolve) => {
      this.#identified = resolve
    })
    this.#inbox?.open(firstUser)
    this.#sender = new Sender(this.engine, options)
    this.#flights = this.#sender.flights
    this.#flights.announceAll()
    this.#waker = options.background ? new Waker(options.name, () => this.status) : undefined
    this.#states = statesOf(this.engine, () => this.position > 0)
    this.#submitter = new Submitter(this.engine, this.#states, this.#inbox)
    this.#corrections = new Corrections(this.engine, this.#flights)
    this.entries = new EntryList((on) => {
      this.engine.command('watch').put(on)
      if (this.engine.failure) this.entries.params?.markReady()
    })
    this.#awaitReady()
    const { user } = options
    if (user === null || typeof user === 'string') this.#identify(user)
    else this.#awaitUser(user)
    const { connectivity } = options
    this.#unsubscribe = connectivity?.subscribe(() => {
      this.engine.command('online').put(!!connectivity.isOnline())
    })
  }

  async #awaitUser(promised: PromiseLike<string | null>): Promise<void> {
    let user: string | null
    try {
      user = await promised
      check('createOutbox', SET_USER, { user })
    } catch (cause) {
      if (this.awaitsUser) this.#failWithoutUser(cause)
      return
    }
    if (this.awaitsUser) this.#identify(user)
  }

  #failWithoutUser(cause: unknown): void {
    const message = `The user option gave no user, so nothing is stored. Have its promise resolve with a string or null. (${cause})`
    this.awaitsUser = false
    this.engine.fail(new OutboxError('invalid', message, { cause }))
  }

  /** Opens the first Tab. All that was asked for so far is this user's, up to any switch. */
  #identify(user: string | null): void {
    this.awaitsUser = false
    if (this.#session === 1) this.#user = user
    this.caches.openFor(user)
    this.engine.begin(opening(this.#options, 1, user))
    this.#identified(user)
    for (const attachment of this.#attachments.values()) attachment.startEarly()
  }

  #awaitReady(): void {
    if (this.#starting) return
    this.ready = new Promise((resolve, reject) => {
      this.#starting = { resolve, reject }
    })
    this.ready.catch(ignore)
  }

  /** A new snapshot is made only when one is asked for, so a write costs no more than a count. */
  get status(): OutboxStatus {
    const { unsaved } = this.engine
    if (this.#status.unsaved !== unsaved) this.#status = Object.freeze({ ...this.#status, unsaved })
    return this.#status
  }

  unsavedChanged(): void {
    if (this.#telling) return
    this.#telling = true
    queueMicrotask(() => {
      this.#telling = false
      if (this.status !== this.#told) this.#tell()
    })
  }

  #tell(): void {
    this.#told = this.status
    this.#waker?.follow()
    this.#notify()
  }

  #setStatus(status: OutboxStatus): void {
    this.#status = Object.freeze(status)
    if (status.ready) {
      this.#starting?.resolve()
      this.#starting = undefined
    }
    this.#tell()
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
    this.position = update.position
    this.isLate = false
    // A displaced tab fetches with another user's cookie.
    const resetElsewhere = update.wiped && !this.#resets
    if (resetElsewhere || this.#status.blocked === 'other-user') this.caches.changeHands()
    this.#sender.fly(update, values, this.#user)
    if (isCurrent()) updateStates(this.#states, update)
    if (update.wiped) for (const attachment of this.#attachments.values()) if (isCurrent()) attachment.dropUnknown()
    for (const name of update.stopped ?? []) if (isCurrent()) this.#attachments.get(name)?.stop()
    for (const change of update.collections ?? []) {
      if (isCurrent()) guarded(() => this.#attachments.get(change.source)?.update(change, values))
    }
    if (isCurrent()) this.#sender.answer(update, values, this.#user)
    if (isCurrent()) this.entries.update(update, values)
    if (isCurrent() && update.status) this.#takeStatus(update.status)
    this.#corrections.update(update, values)
    this.#flights.reportFailures(update, values)
  }

  #takeStatus(status: NonNullable<Update['status']>): void {
    const { ready, pending, inFlight, failed, blocked } = status
    // Go counts nothing until it has read the log.
    if (ready || pending + inFlight + failed) this.#earlyCounts = undefined
    if (ready && !this.#status.ready) {
      this.#states.forgetEarly()
      for (const attachment of this.#attachments.values()) attachment.dropUnknown()
    }
    this.#setStatus({ ...IDLE, ...status, ...this.#earlyCounts, blocked: blocked || null })
  }

  counted(early: EarlyStatus): void {
    const before = this.#status
    if (early.pending === before.pending && early.failed === before.failed && early.blocked === before.blocked) return
    this.#earlyCounts = early
    this.#setStatus({ ...before, ...early })
    if (early.blocked !== 'other-user' && before.blocked !== 'other-user') return
    // A displaced tab would fetch with another user's cookie.
    this.caches.changeHands()
    for (const attachment of this.#attachments.values()) {
      attachment.stop()
      attachment.startEarly()
    }
  }

  wiped(): void {
    this.#submitter.handOff()
    this.caches.changeHands()
    for (const attachment of this.#attachments.values()) attachment.clear()
    this.#startAnew()
  }

  /** Follows a wipe that Go has had no part in. Attaching again makes it drop what the sources have said so far. */
  #startAnew(): void {
    this.#wipes++
    this.#states.forgetEarly()
    for (const attachment of this.#attachments.values()) attachment.attach()
  }

  isWanted(): boolean {
    return !this.engine.closed
  }

  async loadEnded(isLoaded: boolean): Promise<void> {
    await (isLoaded ? this.#inbox?.stop() : this.#inbox?.finishWrites())
  }

  preview(collection: string, query: string, show: (found: Preview | 'blank') => Promise<void>): void {
    const session = this.#session
    const wipes = this.#wipes
    const showing = this.#inbox?.preview(encode(collection), query).then((found) => {
      if (!found || session !== this.#session || wipes !== this.#wipes || this.engine.closed) return undefined
      if (found !== 'blank' && !this.#status.ready) previewStates(this.#states, collection, found)
      return show(found)
    })
    // Go shows the rows if this has not.
    const ended = showing?.catch(ignore)
    if (ended && !this.engine.running) this.#showing.push(ended)
  }

  async urgentWork(): Promise<void> {
    if (!this.#inbox || this.awaitsUser) return
    await Promise.all(this.#showing.splice(0))
    await nextTask() // the app may write as soon as it has its rows
    await this.#inbox.drained
  }

  delayed(): void {
    if (this.engine.running) return
    if (!this.engine.failure || this.engine.failure.code === 'wasm') this.#noteLate()
    this.isLate = true
    for (const attachment of this.#attachments.values()) attachment.stopWaitingForGo()
  }

  failed(error: OutboxError): void {
    this.#flights.abort()
    if (error.code !== 'wasm') this.#inbox?.stop()
    // After a crash what is on screen stays. After a failed start, only what the inbox has saved.
    if (!this.position) this.delayed()
    this.#starting?.reject(error)
    this.entries.params?.markReady()
    this.#setStatus({ ...this.status, ready: false, leader: false })
  }

  collectionOptions(source: Config, handlers: CollectionHandlers): Config {
    return wrapForEachClient(source, (options) => this.#wrap(options, handlers))
  }

  #wrap(source: Config, handlers: CollectionHandlers): Config {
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
      // Hot reload makes a collection anew under the same id, and so does a second DbClient.
      const isSibling = (other: Attachment): boolean => other.params.collection.id === source.id
      this.#submitter.hasSeveralScreens ||= [...this.#attachments.values()].some(isSibling)
      this.#attachments.set(attachment.name, attachment)
      target.attachment = attachment
      return attachment.sync(() => {
        if (target.attachment === attachment) target.attachment = undefined
        this.#attachments.delete(attachment.name)
      })
    }
    const options = {
      ...ownOptions(source),
      ...mutationHandlers(route, (transaction) => this.persist(transaction)),
      schema: shielded(source.schema),
      utils: followedUtils(source, () => target.attachment),
      sync: { sync, rowUpdateMode: 'full' as const, getSyncMetadata: source.sync.getSyncMetadata },
    }
    const pacedUpdate = (key: Key, change: (draft: Row) => void): Transaction => {
      if (route.pacing && !this.#warned) console.warn('wasm-outbox: pacing is ignored, since the Outbox folds writes.')
      this.#warned ||= !!route.pacing
      return collection.update(key, change)
    }
    return withUtils(options, { pacedUpdate, ...this.#states.utilsOf(source.id) }, (startSync) => {
      const attach = (): Attachment | undefined => {
        // startSync does nothing for a collection that has been cleaned up.
        if (collection) collection.startSyncImmediate()
        else startSync()
        return target.attachment
      }
      this.#sender.checkers.set(source.id, new Checker(source, attach))
    })
  }

  /** Lets a component that still holds a temp id write to its row. */
  #followAliases(collection: AnyCollection): void {
    const follow = (key: unknown): unknown =>
      Array.isArray(key) ? key.map(follow) : this.#states.aliases.current(key as Key)
    for (const method of ['insert', 'update', 'delete'] as const) {
      const write = collection[method].bind(collection) as (...args: unknown[]) => Transaction
      collection[method] = (first: unknown, ...rest: unknown[]) => {
        const subject = method === 'insert' ? first : follow(first)
        if (method === 'update')
          for (const key of Array.isArray(subject) ? subject : [subject]) markInstances(collection.get(key as Key))
        return this.#submitter.inTurn(() => write(subject, ...rest))
      }
    }
  }

  createOfflineAction(options: ActionOptions): (payload: unknown) => Transaction {
    const run = createAction(options, (checked) => {
      const copier = new Copier()
      const payload = copier.payload(checked)
      const lane = options.lane && `${options.lane(checked)}`
      const isKey = this.#keyTest()
      return (transaction) => this.#submitter.submit(transaction, { name: options.name, lane, payload, copier, isKey })
    })
    this.#flights.addAction(options)
    return run
  }

  /** Returns the way to ask whether some collection shows a row with a key. */
  #keyTest(): (value: unknown) => boolean {
    const attachments = [...this.#attachments.values()]
    return (value) => attachments.some(({ screen }) => screen.rows.has(value as Key))
  }

  async correct(id: string, correction: Correction): Promise<void> {
    await this.ready
    await this.#corrections.correct(id, correction, this.#keyTest())
  }

  async undo(transaction: Transaction): Promise<boolean> {
    const ticket = this.#submitter.tickets.get(transaction)
    return ticket !== undefined && (await this.ask('undo', ticket)) > 0
  }

  persist(transaction: Transaction): Promise<unknown> {
    return this.#submitter.submit(transaction)
  }

  saved(transaction: Transaction): Promise<void> {
    return this.#submitter.saved(transaction)
  }

  /** Sends a command now, and waits for Go's answer. */
  ask(command: Command, ...fields: (string | number | boolean)[]): Promise<number> {
    if (command === 'resetRows') this.#wipes++
    if (command === 'resetRows' && this.#inbox?.isActive) this.#inbox.markSignOut()
    return command === 'reset' ? this.#reset() : this.#call(command, fields)
  }

  #call(command: Command, fields: (string | number | boolean)[] = [], place?: Message): Promise<number> {
    return new Promise((resolve, reject) => {
      this.engine.call(command, { resolve, reject }, place).put(...fields)
      this.engine.flush()
    })
  }

  #reset(): Promise<number> {
    this.#resets++
    this.#wipes++
    this.caches.changeHands()
    this.#flights.abort()
    if (!this.engine.running) {
      this.#submitter.handOff()
      for (const attachment of this.#attachments.values()) attachment.clear()
    }
    const byGo = (place?: Message): Promise<number> => this.#call('reset', [], place)
    const resetting = this.#inbox?.isActive ? this.#inbox.reset(() => this.#startAnew(), byGo) : byGo()
    return resetting.finally(() => this.#resets--)
  }

  /** Resolves when the user's rows are on screen. If the inbox has claimed the user, it waits for no wasm that is late. */
  async #switched(claiming: Promise<unknown> | undefined): Promise<void> {
    const { ready } = this
    const isClaimed = (await claiming) === true
    return isClaimed ? Promise.race([this.#late, ready]) : ready
  }

  async setUser(user: string | null): Promise<void> {
    // This says who is signed in, as the promise would have. But a reset that waits is for the promise's user.
    if (this.awaitsUser && !this.#resets) this.#identify(user)
    if ((user === this.#user && !this.awaitsUser) || this.engine.closed) {
      const byGo = (place?: Message): Promise<number> => this.#call('claim', [], place)
      return this.#switched(this.#inbox?.isActive ? this.#inbox.claim(byGo) : byGo())
    }
    this.engine.call('close', { resolve: ignore, reject: ignore })
    this.engine.forgetUnsaved()
    this.#submitter.handOff()
    this.#user = user
    this.caches.changeHands()
    this.position = 0
    this.#status = IDLE
    this.#earlyCounts = undefined
    this.#awaitReady()
    this.engine.tail().append(opening(this.#options, ++this.#session, user))
    const claiming = this.#inbox?.isActive ? this.#inbox.open(Promise.resolve(user)) : undefined
    this.#sender.abort()
    this.#flights.announceAll()
    this.#states.restart()
    for (const attachment of this.#attachments.values()) attachment.clear()
    for (const attachment of this.#attachments.values()) attachment.attach()
    this.entries.restart()
    this.#setStatus(IDLE)
    if (this.engine.failure) this.#starting?.reject(this.engine.failure)
    return this.#switched(claiming)
  }

  close(): Promise<void> {
    this.engine.closed = true
    this.#closing ??= (async (): Promise<void> => {
      this.#unsubscribe?.()
      this.#waker?.stop()
      this.#sender.abort()
      for (const attachment of this.#attachments.values()) attachment.stop()
      // With no user there is no store, for the writes that wait or to close.
      if (!this.awaitsUser) await this.ask('close').catch(ignore)
      await this.#inbox?.stop()
      this.engine.fail(closed())
    })()
    return this.#closing
  }
}
