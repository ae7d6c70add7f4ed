'use client'

import { useCallback, useMemo, useSyncExternalStore } from 'react'
import { IDLE } from '../status.js'
import type { Key, Outbox, OutboxStatus, RowUtils, WriteState } from '../types.js'
import { type Failure, FailureList, NO_FAILURES } from './failures.js'

export type { Failure }

/** A collection that an Outbox has wrapped. */
export interface Wrapped<TKey> {
  utils: RowUtils<TKey>
}

export function useOutboxStatus(outbox: Outbox): OutboxStatus {
  return useSyncExternalStore(
    outbox.subscribe,
    () => outbox.status,
    () => IDLE,
  )
}

/** Renders again only when this row's state changes. */
export function useWriteState<TKey extends Key>({ utils }: Wrapped<TKey>, key: NoInfer<TKey>): WriteState {
  const subscribe = useCallback((listener: () => void) => utils.subscribeState(key, listener), [utils, key])
  return useSyncExternalStore(
    subscribe,
    () => utils.stateOf(key),
    () => 'synced',
  )
}

/** The key that a temp id has become, or else the key itself. */
export function useCurrentKey<TKey extends Key>({ utils }: Wrapped<TKey>, key: NoInfer<TKey>): TKey {
  const subscribe = useCallback((listener: () => void) => utils.subscribeKey(key, listener), [utils, key])
  return useSyncExternalStore(
    subscribe,
    () => utils.currentKey(key),
    () => key,
  )
}

/** One item for each group of Entries that failed as one, the oldest first. */
export function useFailures(outbox: Outbox): readonly Failure[] {
  const list = useMemo(() => new FailureList(outbox), [outbox])
  return useSyncExternalStore(list.subscribe, list.read, () => NO_FAILURES)
}
