import { createPacedMutations, type PendingMutation, safeRandomUUID, type Transaction } from '@tanstack/db'
import { type ActionOptions, createAction } from './actions.js'
import { mutationHandlers, routeOf } from './collection.js'
import { IDLE } from './durable.js'
import { EntryList } from './entries.js'
import { invalid, OutboxError } from './errors.js'
import { createFlight, HANDLER, type Returned, type Route, sendWrites, unwrap, type Write } from './handlers.js'
import type { Command } from './protocol.js'
import { publish } from './screen.js'
import { writeToQuery } from './source.js'
import { metadataOf, targetOf } from './submit.js'
import { type Config, ignore, isQuery, type SyncParams, withUtils } from './tanstack.js'
import type { CollectionHandlers, Flight, Key, OutboxOptions, OutboxStatus, Row } from './types.js'
import { withoutVirtual } from './values.js'

interface Target {
  route: Route
  utils: Config['utils']
  params: SyncParams
}

function rejected(cause: unknown): OutboxError {
  return new OutboxError('rejected', `The write failed and was rolled back: ${(cause as Error)?.message ?? cause}`, {
    cause,
  })
}

function writeOf({ type, key, modified, changes, original, metadata }: PendingMutation): Write {
  const value = type === 'insert' ? { row: withoutVirtual(modified) } : { original: withoutVirtual(original) }
  return {
    id: safeRandomUUID(),
    op: type,
    key,
    ...value,
    ...(type === 'update' && { changes }),
    ...(metadata !== undefined && { metadata }),
  } as Write
}

/** The Outbox with `enabled: false`: handlers run at once, and TanStack holds the optimistic rows. */
export class Direct {
  readonly ready: Promise<void> = Promise.resolve()
  readonly status: OutboxStatus = Object.freeze({ ...IDLE, ready: true })
  readonly entries: EntryList = new EntryList(() => this.entries.params?.markReady())
  #user: string | null
  #targets = new WeakMap<object, Target>()
  #running = new Set<Promise<unknown>>()

  constructor(options: OutboxOptions) {
    this.#user = options.user as string | null
  }

  collectionOptions(source: Config, handlers: CollectionHandlers): Config {
    const route = routeOf(source, handlers)
    let target: Target
    const sync: Config['sync']['sync'] = (params) => {
      target = { route, utils: source.utils, params }
      this.#targets.set(params.collection, target)
      // The source may go on to insert a row that has landed already.
      const write: SyncParams['write'] = (message) => {
        const landed = message.type === 'insert' && params.collection.has(source.getKey(message.value))
        params.write(landed ? ({ ...message, type: 'update' } as typeof message) : message)
      }
      return source.sync.sync({ ...params, write })
    }
    const update = ([key, change]: [Key, (draft: Row) => void]): Transaction =>
      target.params.collection.update(key, change)
    const paced =
      route.pacing &&
      createPacedMutations({
        onMutate: update,
        mutationFn: ({ transaction }) => this.persist(transaction as never),
        strategy: route.pacing,
      })
    const options = {
      ...source,
      ...mutationHandlers(route, (transaction) => this.persist(transaction)),
      sync: { ...source.sync, sync },
    }
    return withUtils(options, (...edit) => (paced ?? update)(edit))
  }

  #flight(id: string, metadata: unknown, writes?: Write[]): Flight {
    return createFlight({ id, attempt: 1, user: this.#user, signal: new AbortController().signal, metadata }, writes)
  }

  #track<T>(work: Promise<T>): Promise<T> {
    const done: Promise<unknown> = work.catch(ignore).then(() => this.#running.delete(done))
    this.#running.add(done)
    return work
  }

  createOfflineAction(options: ActionOptions): (payload: unknown) => Transaction {
    const send = async (payload: unknown, { mutations }: Transaction): Promise<void> => {
      try {
        await unwrap(await options.mutationFn(payload, this.#flight(safeRandomUUID(), undefined)))
      } catch (thrown) {
        throw rejected(thrown)
      }
      for (const [target, effects] of this.#group(mutations))
        await land(
          target,
          effects,
          effects.map(() => ({})),
        )
    }
    return createAction(options, (payload) => (transaction) => this.#track(send(payload, transaction)))
  }

  /** Splits mutations into runs that go to the same collection. */
  #group(mutations: PendingMutation[]): [Target, PendingMutation[]][] {
    const runs: [Target, PendingMutation[]][] = []
    for (const mutation of mutations) {
      const target = targetOf(this.#targets, mutation)
      if (runs.at(-1)?.[0] !== target) runs.push([target, []])
      runs.at(-1)?.[1].push(mutation)
    }
    return runs
  }

  persist(transaction: Transaction): Promise<unknown> {
    return this.#track(this.#send(transaction))
  }

  async #send(transaction: Transaction): Promise<void> {
    const shared = metadataOf(transaction)
    for (const [target, mutations] of this.#group(transaction.mutations)) {
      const { route } = target
      const size = route.onBatch ? (route.batchSize ?? 100) : 1
      const results: Returned[] = []
      for (let at = 0; at < mutations.length; at += size) {
        const writes = mutations.slice(at, at + size).map(writeOf)
        const first = writes[0] as Write
        if (!route.onBatch && !route[HANDLER[first.op]]) throw invalid(`The collection has no ${HANDLER[first.op]}.`)
        const flight = this.#flight(
          route.onBatch ? safeRandomUUID() : first.id,
          writes[1] ? shared : (first.metadata ?? shared),
          writes,
        )
        const replies = await sendWrites(route, writes, flight).catch((error): Returned[] =>
          writes.map(() => ({ error })),
        )
        results.push(...writes.map((_, index) => replies[index] ?? {}))
      }
      await land(target, mutations, results)
      for (const result of results) if ('error' in result) throw rejected(result.error)
    }
  }

  async saved(transaction: Transaction): Promise<void> {
    await transaction.when('settled')
  }

  async ask(command: Command, ..._fields: unknown[]): Promise<number> {
    if (command === 'flush') await Promise.all(this.#running)
    return 0
  }

  async setUser(user: string | null): Promise<void> {
    this.#user = user
  }

  async close(): Promise<void> {}
}

/** Puts delivered writes into the synced rows, so that they stay when TanStack drops its optimistic ones. */
async function land({ utils, params }: Target, mutations: PendingMutation[], results: Returned[]): Promise<void> {
  const rows = new Map<Key, Row | undefined>()
  let guessed = false
  mutations.forEach(({ type, key, modified }, at) => {
    const result = results[at] as Returned
    if ('error' in result) return
    const stored = type === 'insert' || (type === 'update' && result.key === key) ? result.row : undefined
    rows.set(stored ? (result.key as Key) : key, type === 'delete' ? undefined : (stored ?? withoutVirtual(modified)))
    guessed ||= !stored
  })
  if (isQuery(utils)) {
    const written = await writeToQuery(utils, params.collection, rows).then(() => true, ignore)
    if (written && !guessed) return
  } else {
    publish(
      params,
      Array.from(rows, ([key, value]) => ({ type: value ? 'update' : 'delete', key, value })),
    )
  }
  if (guessed || isQuery(utils)) await Promise.resolve(utils?.refetch?.()).catch(ignore)
}
