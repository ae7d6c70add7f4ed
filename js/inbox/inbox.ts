import type { Engine } from '../engine/engine.js'
import type { EngineOptions } from '../engine/opening.js'
import { Message } from '../engine/protocol.js'
import { OutboxError } from '../errors.js'
import type { OutboxStatus, Row } from '../types.js'
import { Doorbell } from './doorbell.js'
import { type Job, Jobs } from './jobs.js'
import { type Glance, type Life, Log } from './log.js'
import type { Preview } from './preview.js'
import { type Cargo, packInbox, packSignOut } from './record.js'
import { claim, currentUser, hasHadUser } from './users.js'

/** As in Go, the writes of one tick share a commit, up to so many. */
const GROUP_LIMIT = 1000
/** How long a failed start waits for a slow store to take the writes that came before it. */
const LAST_CALL = 2000

const RESET = 'The Outbox was reset, which drops unsent writes. Make this one again if it is still wanted.'
const CLOSED =
  'The Outbox was closed before this write was delivered. It is still stored, and goes when this user is back.'
const LOST =
  'The store vanished or did not answer, so it is not known whether this was kept. Check, and make it again if needed.'

/** A transaction that was made before the wasm was up. */
export interface EarlyWrite {
  ticket: number
  /** Its `submit` in the Engine's queue, which becomes an `await` once it is stored. */
  place: Message
  drafts: Message
  /** For each Draft that edits a row with unsent writes, that row as it was on screen. */
  seen: (Row | undefined)[]
  /** Is told that it is stored, unless its user has left. */
  stored(): void
}

export type EarlyStatus = Pick<OutboxStatus, 'pending' | 'failed' | 'blocked'>

/** Hears only of the current user. */
export interface InboxListener {
  counted(status: EarlyStatus): void
  /** Another tab has reset the store, or it has vanished. */
  wiped(): void
}

/** One user's time in this page. */
interface Session {
  user: string | null
  log: Log
  /** The command that tells Go's Tab what it need not do again. */
  takeOver: Message
  glance?: Glance
  /** How far the log went when the page first saw it. */
  basis: number
  isDisplaced?: boolean
}

interface WriteJob extends Job {
  session: Promise<Session>
  writes: EarlyWrite[]
  entries: number
}

/**
 * Until the wasm is up, stores writes, claims users and resets. It has no rules of its own: what it cannot
 * do, and every write after that, stays in the Engine's queue, where Go finds it in the same order.
 */
export class Inbox {
  #options: EngineOptions
  #engine: Engine
  #listener: InboxListener
  #jobs = new Jobs((isSlow) => this.#noteSlow(isSlow))
  #doorbell: Doorbell
  #session!: Promise<Session>
  /** Resolves with whether the latest session has had its first look at the store. */
  #begun!: Promise<boolean>
  #opened: Session[] = []
  /** The latest session, once it is known whose it is. */
  #current: Session | undefined
  /** Those that have not been refused, stored or not. */
  #writes = new Map<EarlyWrite, Promise<Session>>()
  /** Set until the page writes, resets or signs out. A preview from before would not show that. */
  #isUntouched = true
  #takesWrites = true
  #isSlow = false
  #look: Job = { run: async () => this.#lookAt(await this.#session) }

  /** Where Go could never send them, writes are not stored either. */
  static fits({ store = 'indexeddb' }: EngineOptions): boolean {
    return store === 'indexeddb' && !!globalThis.location && !!globalThis.WebAssembly && !!navigator.locks
  }

  constructor(options: EngineOptions, engine: Engine, listener: InboxListener) {
    this.#options = options
    this.#engine = engine
    this.#listener = listener
    this.#doorbell = new Doorbell(options.name, () => {
      if (this.#jobs.last !== this.#look) this.#jobs.add(this.#look)
    })
  }

  get isActive(): boolean {
    return !this.#jobs.stopped && !this.#engine.closed
  }

  /** Resolves when it has nothing left to store. */
  get drained(): Promise<void> | undefined {
    return this.#jobs.drained
  }

  /** Follows the command that opens a user's Tab. Resolves with whether it has made the user the current one. */
  open(promised: Promise<string | null>): Promise<boolean> {
    const takeOver = this.#engine.reserve()
    const opening = promised.then((user): Session => {
      const session = { user, log: new Log(this.#options.name, user), takeOver, basis: 0 }
      this.#opened.push(session)
      if (opening === this.#session) this.#current = session
      return session
    })
    this.#session = opening
    this.#current = undefined
    this.#begun = new Promise((resolve) => {
      const run = async (): Promise<void> => {
        const session = await opening
        if (this.#jobs.stopped) return
        const [glance] = await Promise.all([session.log.glance(), this.#claim(session)])
        this.#begin(session, glance)
        resolve(true)
      }
      const leave = (): void => {
        this.#takesWrites = false
        resolve(false)
      }
      this.#jobs.add({ after: opening, run, leave })
    })
    return this.#begun
  }

  /** Resolves with what is stored of a source, with `'blank'` if the store is empty, or with nothing if only Go can tell. */
  async preview(collection: string, query: string): Promise<Preview | 'blank' | undefined> {
    const opening = this.#session
    const isUntouched = this.#isUntouched
    if (!(await this.#begun) || !this.isActive) return undefined
    const { user, log, glance } = await opening
    const { position } = glance as Glance
    if (!position) return 'blank'
    if (!isUntouched) return undefined
    const [preview, mayBeAnothers] = await Promise.all([
      log.preview([position, collection, query], this.#options.version ?? 1),
      user === null && hasHadUser(this.#options.name),
    ])
    return mayBeAnothers ? undefined : preview
  }

  /** Makes the user the current one again. Resolves with false if Go has done so instead. */
  claim(byGo: (place: Message) => Promise<unknown>): Promise<boolean> {
    const opening = this.#session
    const place = this.#engine.reserve()
    return new Promise((resolve, reject) => {
      const run = async (): Promise<void> => {
        const session = await opening
        await this.#claim(session)
        await this.#lookAt(session)
        this.#noteClaimed(session)
        resolve(true)
      }
      this.#jobs.add({ run, leave: () => byGo(place).then(() => resolve(false), reject) })
    })
  }

  async #claim(session: Session): Promise<void> {
    await claim(this.#options.name, session.user, (change) =>
      this.#jobs.commit(async () => {
        if (this.#engine.closed) return // whoever replaces this Outbox may have claimed already
        await change()
        this.#doorbell.ring()
      }),
    )
    session.isDisplaced = false
  }

  /** Starts from a store that the page has not seen before. */
  #begin(session: Session, glance: Glance): void {
    session.glance = glance
    session.basis = glance.position
    this.#noteClaimed(session)
  }

  /** Go must not take a claim that came before a sign-out for the user's return. */
  #noteClaimed(session: Session): void {
    const { glance, takeOver } = session
    if (glance && !this.#engine.running)
      takeOver.clear().put('takeOver', glance.life.id, glance.life.resets, glance.position)
    this.#tell(session)
  }

  async #lookAt(session: Session): Promise<void> {
    const known = session.glance?.life
    if (!known) return
    const [glance, user] = await Promise.all([session.log.glance(), currentUser(this.#options.name)])
    if (this.#jobs.stopped) return
    session.isDisplaced = user !== undefined && user !== session.user
    if (isSameLife(glance.life, known)) {
      session.glance = glance
      this.#tell(session)
      return
    }
    const error = glance.life.id === known.id ? new OutboxError('reset', RESET) : new OutboxError('lost', LOST)
    for (const [write, opening] of [...this.#writes]) if ((await opening) === session) this.#refuse(write, error)
    this.#begin(session, glance)
    if (session === this.#current) this.#listener.wiped()
  }

  #refuse(write: EarlyWrite, error: OutboxError): void {
    if (!this.#writes.delete(write)) return
    write.place.clear()
    this.#engine.refuse(write.ticket, error)
  }

  /** It notes also a write that it leaves to Go, since a reset must drop that too. */
  write(write: EarlyWrite): void {
    const session = this.#session
    this.#isUntouched = false
    const last = this.#jobs.last as Partial<WriteJob> | undefined
    let job = last as WriteJob
    if (last?.session !== session || job.entries + write.seen.length > GROUP_LIMIT) {
      const leave = (): void => {
        this.#takesWrites = false
      }
      job = { session, writes: [], entries: 0, run: () => this.#store(job), leave }
      this.#jobs.add(job)
    }
    job.writes.push(write)
    job.entries += write.seen.length
    this.#writes.set(write, session)
  }

  async #store(job: WriteJob): Promise<void> {
    const session = await job.session
    if (!session.log.isConnected) await this.#lookAt(session)
    const writes = job.writes.filter((write) => this.#writes.has(write))
    if (!this.#takesWrites || !writes.length) return
    const ids = writes.map(() => crypto.randomUUID())
    const cargo = await this.#pack(session, writes, ids)
    if (!this.#takesWrites) return
    try {
      await this.#jobs.commit(() => this.#append(session, writes, ids, cargo))
    } catch (error) {
      if ((error as Error | null)?.name === 'UnknownError') session.log.disconnect()
      // Each browser names a failed guard differently.
      await this.#lookAt(session)
      if (writes.some((write) => this.#writes.has(write))) throw error
    }
  }

  async #pack({ log, basis }: Session, writes: EarlyWrite[], ids: string[]): Promise<Cargo> {
    const transactions = new Message()
    let entries = 0
    for (const [at, { drafts, seen }] of writes.entries()) {
      transactions.put(ids[at]).append(drafts)
      for (const row of seen) transactions.value(row)
      entries += seen.length
    }
    const cargo = await packInbox(transactions, entries, this.#options.version ?? 1, basis)
    await log.fit(cargo)
    return cargo
  }

  async #append(session: Session, writes: EarlyWrite[], ids: string[], cargo: Cargo): Promise<void> {
    const glance = session.glance as Glance
    const seq = await session.log.append(glance.life, cargo).catch((error) => {
      // These may be stored, so Go must not store them again.
      if (error?.name === 'UnknownError') for (const write of writes) this.#refuse(write, new OutboxError('lost', LOST))
      throw error
    })
    for (const [at, { ticket, place, seen, stored }] of writes.entries()) {
      place.clear().put('await', ticket, ids[at], seen.length, seq)
      if (session === this.#current) stored()
      this.#engine.noteSaved(ticket)
    }
    glance.queued += cargo.record.entries
    this.#doorbell.ring()
    this.#tell(session)
  }

  /** Wipes the store, and resolves with the number of unsent writes dropped. `wiped` is called unless Go does it instead. */
  reset(wiped: () => void, byGo: (place: Message) => Promise<number>): Promise<number> {
    const opening = this.#session
    const earlier = [...this.#writes]
    this.#isUntouched = false
    const place = this.#engine.reserve()
    return new Promise((resolve, reject) => {
      const run = async (): Promise<void> => {
        const session = await opening
        const dropped: EarlyWrite[] = []
        for (const [write, of] of earlier) if ((await of).user === session.user) dropped.push(write)
        const { life, position, queued, failed } = await session.log.glance()
        await this.#jobs.commit(async () => {
          const next = await session.log.reset(life)
          const unstored = dropped.filter((write) => this.#writes.has(write) && !isStored(write))
          resolve(unstored.reduce((count, { seen }) => count + seen.length, queued + failed))
          job.leave = undefined
          for (const write of dropped) this.#refuse(write, new OutboxError('reset', RESET))
          if (session.glance) this.#begin(session, { life: next, position, queued: 0, failed: 0, isEmpty: true })
          this.#doorbell.ring()
          if (session === this.#current) wiped()
        })
      }
      const leave = (): void => {
        this.#takesWrites = false
        byGo(place).then(resolve, reject)
      }
      // Another tab's reset may come between the glance and this one.
      const job: Job = { run: () => run().catch(run), leave }
      this.#jobs.add(job)
    })
  }

  /** Marks a sign-out that keeps unsent writes, so that no worker sends them. Go wipes the rows, in this tab or the next. */
  markSignOut(): void {
    const opening = this.#session
    this.#isUntouched = false
    const run = async (): Promise<void> => {
      const { log } = await opening
      const { life, position } = await log.glance()
      await this.#jobs.commit(() => log.append(life, packSignOut(this.#options.version ?? 1, position)))
      this.#doorbell.ring()
    }
    this.#jobs.add({ run })
  }

  #noteSlow(isSlow: boolean): void {
    if (isSlow === this.#isSlow) return
    this.#isSlow = isSlow
    if (this.#current) this.#tell(this.#current)
  }

  #tell(session: Session): void {
    if (session !== this.#current || this.#engine.running) return
    const { queued = 0, failed = 0 } = session.glance ?? {}
    const blocked = session.isDisplaced ? 'other-user' : this.#isSlow ? 'storage' : null
    this.#listener.counted({ pending: queued, failed, blocked })
  }

  /** For a wasm that cannot start: stores the writes so far, and takes no more. A logout still works. */
  async finishWrites(): Promise<void> {
    if (this.#writes.size) {
      await Promise.race([this.#jobs.drained, new Promise((resolve) => setTimeout(resolve, LAST_CALL))])
    }
    this.#takesWrites = false
    await this.#jobs.committed
    if (!this.#engine.closed) return
    for (const write of [...this.#writes.keys()].filter(isStored))
      this.#refuse(write, new OutboxError('closed', CLOSED))
  }

  /** Leaves all that is not done to Go. */
  async stop(): Promise<void> {
    await this.#jobs.stop()
    this.#writes.clear()
    this.#doorbell.close()
    for (const { log } of this.#opened.splice(0)) log.close()
  }
}

function isStored({ place }: EarlyWrite): boolean {
  return place.fields[0] === 'await'
}

function isSameLife(one: Life, other: Life): boolean {
  return one.id === other.id && one.resets === other.resets
}
