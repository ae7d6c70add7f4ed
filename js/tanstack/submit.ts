import type { PendingMutation, Transaction } from '@tanstack/db'
import type { Engine, Waiter } from '../engine/engine.js'
import { Mentions } from '../engine/mentions.js'
import { encode, Message } from '../engine/protocol.js'
import { closed, invalid } from '../errors.js'
import { withStoredCopies } from '../files/copies.js'
import type { Route } from '../http/handlers.js'
import type { Inbox } from '../inbox/inbox.js'
import { isSame } from '../instances.js'
import type { Key, Row } from '../types.js'
import { Copier, serverRow } from '../values.js'
import { handOff } from './adapter.js'
import type { Attachment } from './attachment.js'
import type { RowStates } from './row-states.js'
import type { Screen } from './screen.js'

/** A wrapped collection, as a write to it sees it. */
export interface Target {
  name: string
  route: Route
  attachment?: Attachment
}

export interface ActionCall {
  name: string
  lane: string | undefined
  payload: unknown
  copier: Copier
  /** Whether some collection shows a row with this key. */
  isKey(value: unknown): boolean
}

type Shown = [Attachment, Key, row: Row | undefined, changes?: Row | undefined]

/** A hand-off costs as much as a write, and each tracked transaction adds a little to every write. */
const HAND_OFF_GROUP = 8

export function targetOf<T>(targets: WeakMap<object, T>, { collection }: PendingMutation): T {
  const target = targets.get(collection)
  if (target) return target
  throw invalid(
    `The collection "${collection.id}" is not this Outbox's. Wrap it with collectionOptions, or write to it separately.`,
  )
}

/** TanStack gives a transaction with no metadata an empty object. */
export function metadataOf({ metadata }: Transaction): object | undefined {
  return Object.keys(metadata).length ? metadata : undefined
}

/** The confirmed row that the user edited. Under unsent writes only Go knows it. */
function originalOf({ type, original }: PendingMutation): Row | undefined {
  return type === 'insert' || (original as Row).$hasPendingWrites ? undefined : serverRow(original)
}

/** A mutation, and the copy of its row or changes that has gone to Go. */
type Copied = [mutation: PendingMutation, copy: Row]

/** A transaction lives for as long as its write waits, and would keep the app's own files in memory. */
function releaseFiles([mutation, copy]: Copied): void {
  const stored = withStoredCopies(copy) as Row
  mutation.modified = { ...mutation.modified, ...stored }
  mutation.changes = stored
}

/** The row that the user edited, where `originalOf` leaves that to Go. */
function seenOf({ type, original }: PendingMutation): Row | undefined {
  return type !== 'insert' && (original as Row).$hasPendingWrites ? serverRow(original) : undefined
}

/** Turns transactions into Entries, shows them, and waits until they are gone. */
export class Submitter {
  readonly targets: WeakMap<object, Target> = new WeakMap()
  /** Some collection shows in two places, and only Go can put a write in the other. */
  hasSeveralScreens = false
  /** By which Go knows each transaction. */
  readonly tickets: WeakMap<object, number> = new WeakMap()
  #engine: Engine
  #states: RowStates
  #inbox: Inbox | undefined
  #depth = 0
  #nested: [Transaction, () => void][] = []
  #tracked: Transaction[] = []
  #screens = new Set<Screen>()
  /** True once a transaction is saved; until then, who is waiting for that. */
  #saving = new WeakMap<object, true | (() => void)[]>()

  constructor(engine: Engine, states: RowStates, inbox: Inbox | undefined) {
    this.#inbox = inbox
    this.#engine = engine
    this.#states = states
  }

  saved(transaction: Transaction): Promise<void> {
    const state = this.#saving.get(transaction) ?? []
    if (state === true) return Promise.resolve()
    this.#saving.set(transaction, state)
    return new Promise((resolve, reject) => {
      state.push(resolve)
      transaction.when('settled').then(() => resolve(), reject)
    })
  }

  /** TanStack tells subscribers of a write before it calls the handler. What they write must not overtake it. */
  inTurn(write: () => Transaction): Transaction {
    this.#depth++
    try {
      return write()
    } finally {
      if (!--this.#depth && this.#nested.length) {
        for (const [, submit] of this.#nested.splice(0).sort(([a], [b]) => a.compareCreatedAt(b))) submit()
      }
    }
  }

  submit(transaction: Transaction, action?: ActionCall): Promise<unknown> {
    if (this.#depth > 1) {
      return new Promise((resolve) => {
        this.#nested.push([transaction, () => resolve((async () => this.submit(transaction, action))())])
      })
    }
    const engine = this.#engine
    if (engine.failure || engine.closed) throw engine.failure ?? closed()
    const { mutations } = transaction
    const drafts = new Message()
    const shown: Shown[] = []
    const mentions = new Mentions()
    const withFiles: Copied[] = []
    const putWrite = (mutation: PendingMutation, copier: Copier): Target => {
      const target = targetOf(this.targets, mutation)
      const { type, key, optimistic } = mutation
      if (typeof key === 'number' && !Number.isFinite(key))
        throw invalid(`The key ${key} cannot be stored. Use a finite number.`)
      const value =
        type === 'delete'
          ? undefined
          : type === 'insert'
            ? copier.row(mutation.modified, 'row')
            : copier.row(mutation.changes, 'changes')
      if (copier.turnedBack && type === 'update') {
        for (const name in value) if (isSame(value[name], (mutation.original as Row)[name])) delete value[name]
      }
      drafts.put(target.name, key, type, !optimistic, type === 'insert' ? target.attachment?.query : '').value(value)
      mentions.add(key)
      mentions.addRow(value ?? (mutation.original as Row))
      if (type === 'update') mentions.addReplaced(mutation.original as Row, value as Row)
      if (value && copier.fileBytes) withFiles.push([mutation, value])

      const { attachment } = target
      const before = attachment?.screen.rows.get(key)
      if (attachment && optimistic && (before || type === 'insert')) {
        shown.push(type === 'update' ? [attachment, key, before, value] : [attachment, key, value])
      }
      return target
    }

    if (action) {
      const { copier, payload, lane } = action
      drafts.put(1, mutations.length)
      const inPayload = mentions.addPayload(payload, action.isKey)
      for (const mutation of mutations) putWrite(mutation, copier)
      const metadata = copier.value(metadataOf(transaction), 'metadata')
      mentions.addMetadata(metadata)
      drafts.draft({
        action: encode(action.name),
        payload,
        lane: lane === undefined ? '' : `a${encode(lane)}`,
        solo: true,
        metadata,
        size: copier,
        inPayload,
        mentions: mentions.keys,
      })
    } else {
      drafts.put(mutations.length)
      for (const mutation of mutations) {
        const copier = new Copier()
        mentions.keys.clear()
        drafts.put(1)
        const { route, name } = putWrite(mutation, copier)
        const metadata = copier.value(mutation.metadata ?? metadataOf(transaction), 'metadata')
        mentions.addMetadata(metadata)
        drafts.draft({
          original: originalOf(mutation),
          lane: route.ordered ? `c${name}` : '',
          solo: route.fold === false,
          unordered: route.ordered === false,
          keepFailed: route.keepFailed,
          metadata,
          size: copier,
          mentions: mentions.keys,
        })
      }
    }

    // Nothing throws from here on. The command is queued before listeners run, since they may write too.
    const place = this.#inbox?.isActive ? engine.reserve() : undefined
    const gone = this.#ask(transaction, drafts, action ? 1 : mutations.length, withFiles, place)
    for (const [attachment, key, row, changes] of shown) {
      attachment.early?.written.add(key)
      attachment.screen.stage(key, row, true, changes)
      this.#screens.add(attachment.screen)
    }
    if (place) this.#storeEarly(mutations, drafts, place, !!action, shown)
    const tracked = this.#tracked.push(transaction)
    if (tracked === 1) queueMicrotask(() => this.handOff())
    if (tracked === HAND_OFF_GROUP) this.handOff()
    return gone
  }

  #storeEarly(mutations: PendingMutation[], drafts: Message, place: Message, isAction: boolean, shown: Shown[]): void {
    const rows = shown.map(([{ early, screen }, key]) => ({ early, key, row: screen.rows.get(key) }))
    const stored = (): void => {
      for (const { collection, key } of mutations) this.#states.noteEarly(collection.id, key, 'saved')
      for (const { early, key, row } of rows) early?.saved.set(key, row)
    }
    const seen = isAction ? [undefined] : mutations.map(seenOf)
    this.#inbox?.write({ ticket: this.#engine.lastTicket, place, drafts, seen, stored })
  }

  /** Apart from `submit`, whose variables these closures would keep alive for as long as the write waits. */
  #ask(
    transaction: Transaction,
    drafts: Message,
    writes: number,
    withFiles: Copied[],
    place?: Message,
  ): Promise<unknown> {
    let waiter!: Waiter
    const release = this.#states.hold(transaction.mutations)
    const saved = (): void => {
      release()
      for (const copied of withFiles.splice(0)) releaseFiles(copied)
      const waiting = this.#saving.get(transaction)
      this.#saving.set(transaction, true)
      if (waiting !== true) for (const tell of waiting ?? []) tell()
    }
    const gone = new Promise((resolve, reject) => {
      const refuse = (error: unknown): void => {
        release()
        reject(error)
      }
      waiter = { writes, saved, resolve, reject: refuse }
    })
    this.#engine
      .call('submit', waiter, place)
      .put(!this.#engine.updating && !this.hasSeveralScreens)
      .append(drafts)
    this.tickets.set(transaction, this.#engine.lastTicket)
    return gone
  }

  /** Moves the latest writes from TanStack's optimistic state to the synced rows. */
  handOff(): void {
    const screens = [...this.#screens]
    const transactions = this.#tracked.splice(0)
    this.#screens.clear()
    for (const screen of screens) screen.show()
    handOff(transactions)
  }
}
