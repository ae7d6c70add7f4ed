// What a source's commits are evidence of. See ReportKind in outbox/internal/source.
import { compileSingleRowExpression, type LoadSubsetOptions, toBooleanPredicate } from '@tanstack/db'
import type { Key, Row } from '../types.js'
import type { AnyCollection, SyncParams } from './adapter.js'

/** A change with no row is a delete. */
export type Changes = Map<Key, { row?: Row; partial?: boolean }>
export type Metadata = NonNullable<SyncParams['metadata']>

/** One commit of a source, as it came. */
export interface Commit {
  rows: Changes
  cursors: Map<string, unknown>
  /** The position in the log at which it began. */
  begunAt: number
  truncated?: boolean
  /** A query collection's name for the query whose result it applies. */
  listOf?: string
}

export interface Report {
  kind: 'pushed' | 'written' | 'fetched' | 'caughtUp' | 'listed' | 'cached' | 'unloaded' | 'emptied'
  rows?: Changes
  cursors?: Map<string, unknown>
  /** The position in the log at which the rows were asked for. */
  asOf?: number
  subset?: string
}

export interface Reporter {
  position(): number
  report(report: Report): void
  ready(): void
  /** Tells which query the source runs. It comes before any Report. */
  identify(query: string): void
  /** Asks for a refetch, which is tried again if it fails. */
  needsRefetch(): void
  /** An on-demand source has dropped its subsets. */
  emptied(): void
}

/** Follows one run of a source. */
export interface Reads {
  /** Resolves at the run's first answer: true if that was a full list, or all the changes since its cursor. */
  readonly caughtUp: Promise<boolean>
  watch(metadata: Metadata): Metadata
  started(): void
  committed(commit: Commit): void
  markedReady(): void
  failed(): void
  /** Loads a subset, and reports its rows under a name if it is given one. */
  load(options: LoadSubsetOptions, subset?: string): true | Promise<void> | undefined
  unloaded(options: LoadSubsetOptions): void
  /** Has the source read again, through its own `refetch`. */
  refetch<T>(call: () => T): T | Promise<Awaited<T>>
}

export function matcher({ where }: Pick<LoadSubsetOptions, 'where'>): (row: Row) => boolean {
  try {
    const test = where && compileSingleRowExpression(where)
    return (row) => !test || toBooleanPredicate(test(row))
  } catch {
    // Only the server can tell, so the row may belong.
    return () => true
  }
}

export function rowsWhere(collection: AnyCollection, wanted?: (row: Row, key: Key) => boolean): Changes {
  const rows: Changes = new Map()
  for (const [key, row] of collection.base.entries()) if (!wanted || wanted(row, key)) rows.set(key, { row })
  return rows
}

/** Calls `loaded` once a source's loadSubset has given the rows. */
export function whenLoaded(result: true | Promise<unknown> | undefined, loaded: () => void): true | Promise<void> {
  if (result instanceof Promise) return result.then(loaded)
  loaded()
  return true
}
