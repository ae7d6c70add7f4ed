import { guarded, OutboxError } from '../errors.js'
import { filesHost } from '../files/host.js'
import { inTime } from '../in-time.js'
import { differingFields, match } from '../tanstack/fields.js'
import type { Key, RemoteStore, Row, WriteState } from '../types.js'
import { gather, same } from './gather.js'
import { type Core, load } from './load.js'
import { migrate } from './migrate.js'
import type { EngineOptions } from './opening.js'
import { type Command, encode, Message, readError, type Update } from './protocol.js'

export interface Waiter {
  /** How many Entries a submit makes. */
  writes?: number
  saved?(): void
  resolve(dropped: number): void
  reject(error: OutboxError): void
}

export interface EngineListener {
  update(update: Update, values: unknown[]): void
  /** The wasm is slow to come. */
  delayed?(): void
  /** Whether to try a broken download again. */
  isWanted(): boolean
  /** Resolves when the user waits for nothing that the wasm's long tasks would hold up. */
  urgentWork?(): Promise<unknown>
  /** The wasm has come, or never will. Go is told nothing, and no waiter is failed, until this resolves. */
  loadEnded?(isLoaded: boolean): Promise<void>
  failed(error: OutboxError): void
  unsavedChanged?(): void
}

/** How long a page stays empty for the sake of showing stored writes first. */
const PATIENCE = 2000
/** How long compiling, and then starting Go, wait for work that needs no Go. */
const HEAD_START = 500

/** The shim's end of the bridge. Commands queue until the wasm is up and the first Tab is opened, and then cross once a tick. */
export class Engine {
  /** True while an Update is being shown, during which a new write could be drawn over. */
  updating = false
  failure: OutboxError | undefined
  closed = false
  /** The current user's writes that Go has not yet stored or refused. */
  unsaved = 0
  /** How many of those each ticket stands for. */
  #unsavedBy = new Map<number, number>()
  #opened = false
  #core: Core | undefined
  #queue = new Message()
  /** What comes before the queue, while the wasm loads. */
  #earlier: Message[] = []
  #updates: [string, unknown[]][] = []
  #waiters = new Map<number, Waiter>()
  #tickets = 0
  #listener: EngineListener

  constructor(options: EngineOptions, listener: EngineListener) {
    this.#listener = listener
    const host = {
      gather,
      same,
      match,
      files: filesHost(options.version ?? 1),
      changedFields: ([a, b]: [Row, Row?]): string =>
        differingFields(a, b)
          .map((name) => encode(name))
          .join('\n'),
      isOnline: (): boolean => !!options.connectivity?.isOnline(),
      update: (text: string, values: unknown[]): void => this.#receive(text, values),
      migrate: (text: string, values: unknown[]): unknown[] => migrate(options.migrate, text, values),
      callStore: async (message: object): Promise<unknown> => (options.store as RemoteStore).call(message),
    }
    const timer = setTimeout(() => listener.delayed?.(), PATIENCE)
    load(options.wasm, host, {
      delayed: () => listener.delayed?.(),
      crashed: (error) => this.fail(error),
      isWanted: () => listener.isWanted(),
      turn: () => inTime(listener.urgentWork?.() ?? Promise.resolve(), HEAD_START).catch(() => {}),
    })
      .then(async (core) => {
        await listener.loadEnded?.(true)
        this.#core = core
        this.flush()
      })
      .catch(async (cause) => {
        await listener.loadEnded?.(false)
        this.fail(
          cause instanceof OutboxError
            ? cause
            : new OutboxError('wasm', `The wasm could not be loaded (${cause}). Check the wasm option.`, { cause }),
        )
      })
      .finally(() => clearTimeout(timer))
  }

  get running(): boolean {
    return !!this.#core && this.#opened && !this.failure
  }

  /** Puts the command that opens the first Tab ahead of those that have waited for it. */
  begin(open: Message): void {
    this.#earlier.unshift(open)
    this.#opened = true
    queueMicrotask(() => this.flush())
  }

  /** Keeps a place in the queue, which can be filled or changed until the wasm is up. */
  reserve(): Message {
    const place = new Message()
    this.#earlier.push(this.#queue, place)
    this.#queue = new Message()
    return place
  }

  /** Starts a command, whose fields the caller adds at once. */
  command(name: Command, place?: Message): Message {
    return (place ?? this.tail()).put(name)
  }

  /** The end of the queue. */
  tail(): Message {
    if (this.failure) return new Message()
    if (!this.#queue.fields.length) queueMicrotask(() => this.flush())
    return this.#queue
  }

  /** Starts a command that Go answers. */
  call(name: Command, waiter: Waiter, place?: Message): Message {
    if (this.failure) waiter.reject(this.failure)
    else this.#wait(++this.#tickets, waiter)
    return this.command(name, place).put(this.#tickets)
  }

  /** What a row's stored Entries come to, as of the last Update. */
  stateOf(collection: string, key: Key): WriteState {
    return (this.running && this.#core?.stateOf(encode(collection), encode(key))) || 'synced'
  }

  /** The ticket of the latest call. */
  get lastTicket(): number {
    return this.#tickets
  }

  #wait(ticket: number, waiter: Waiter): void {
    this.#waiters.set(ticket, waiter)
    if (!waiter.writes) return
    this.#unsavedBy.set(ticket, waiter.writes)
    this.unsaved += waiter.writes
    this.#listener.unsavedChanged?.()
  }

  #uncount(ticket: number): void {
    const writes = this.#unsavedBy.get(ticket)
    if (!writes) return
    this.#unsavedBy.delete(ticket)
    this.unsaved -= writes
    this.#listener.unsavedChanged?.()
  }

  /** Answers for Go that a submit is stored. */
  noteSaved(ticket: number): void {
    this.#uncount(ticket)
    this.#waiters.get(ticket)?.saved?.()
  }

  /** Ends a call that Go will never hear of. */
  refuse(ticket: number, error: OutboxError): void {
    this.#uncount(ticket)
    this.#waiters.get(ticket)?.reject(error)
    this.#waiters.delete(ticket)
  }

  /** Stops counting the writes so far, which have left the screen. */
  forgetUnsaved(): void {
    this.#unsavedBy.clear()
    this.unsaved = 0
  }

  flush(): void {
    if (!this.running) return
    let message = this.#queue
    if (this.#earlier.length) {
      message = new Message()
      for (const part of [...this.#earlier.splice(0), this.#queue]) message.append(part)
    }
    if (!message.fields.length) return
    this.#queue = new Message()
    this.#core?.send(message.text, message.values)
  }

  fail(error: OutboxError): void {
    if (this.failure) return
    this.failure = error
    this.forgetUnsaved()
    this.#listener.failed(error)
    for (const waiter of this.#waiters.values()) waiter.reject(error)
    this.#waiters.clear()
  }

  #receive(text: string, values: unknown[]): void {
    this.#updates.push([text, values])
    if (this.updating) return
    this.updating = true
    for (let next = this.#updates.shift(); next; next = this.#updates.shift()) {
      const update: Update = JSON.parse(next[0])
      const carried = next[1]
      // First, so that no status counts a write both as unsaved and as pending.
      for (const ticket of update.saved ?? []) this.#uncount(ticket)
      for (const { ticket } of update.done ?? []) this.#uncount(ticket)
      guarded(() => this.#listener.update(update, carried))
      for (const ticket of update.saved ?? []) this.#waiters.get(ticket)?.saved?.()
      for (const { ticket, failure, dropped } of update.done ?? []) {
        const waiter = this.#waiters.get(ticket)
        this.#waiters.delete(ticket)
        if (failure) waiter?.reject(readError(failure, carried))
        else waiter?.resolve(dropped)
      }
    }
    this.updating = false
  }
}
