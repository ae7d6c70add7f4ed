import { safeRandomUUID } from '@tanstack/db'
import { Direct } from './direct.js'
import { Durable } from './durable.js'
import { guarded } from './errors.js'
import { check, OUTBOX } from './options.js'
import { ignore } from './tanstack.js'
import type { Outbox, OutboxOptions, OutboxStatus } from './types.js'

export { OutboxError, type OutboxErrorCode, OutboxUnreachable } from './errors.js'
export type {
  BatchWrite,
  Blocked,
  CollectionHandlers,
  Connectivity,
  EntryError,
  Flight,
  FlightRequest,
  MigratingEntry,
  OfflineActionOptions,
  Outbox,
  OutboxCollectionOptions,
  OutboxEntry,
  OutboxOptions,
  OutboxStatus,
  PacedUtils,
  RemoteStore,
  RequestOptions,
  WasmSource,
} from './types.js'

/** Returns at once. Writes made while the wasm loads are shown, and saved when it is up. */
export function createOutbox(options: OutboxOptions): Outbox {
  check('createOutbox', OUTBOX, options)
  const listeners = new Set<(status: OutboxStatus) => void>()
  const core =
    options.enabled === false
      ? new Direct(options.user)
      : new Durable(options, () => {
          for (const listener of [...listeners]) guarded(() => listener(core.status))
        })
  // No member needs `this`, so each can be passed on alone.
  return {
    get ready() {
      return core.ready
    },
    get status() {
      return core.status
    },
    get entries() {
      return core.entries.collection
    },
    collectionOptions: (source: unknown, handlers: unknown) =>
      core.collectionOptions(source as never, handlers as never) as never,
    createOfflineAction: (action: unknown) => core.createOfflineAction(action as never),
    mutationFn: async ({ transaction }) => void (await core.persist(transaction as never)),
    saved: (transaction) => core.saved(transaction),
    tempId: () => `temp_${safeRandomUUID()}`,
    subscribe(listener) {
      const own = (status: OutboxStatus): void => listener(status)
      listeners.add(own)
      return () => void listeners.delete(own)
    },
    retry: (id) => core.ask('retry', `${id}`).then(ignore),
    discard: (id) => core.ask('discard', `${id}`).then(ignore),
    flush: () => core.ask('flush').then(ignore),
    reset: () => core.ask('reset'),
    setUser(user) {
      check('setUser', { user: OUTBOX.user }, { user })
      return core.setUser(user)
    },
    close: () => core.close(),
  }
}
