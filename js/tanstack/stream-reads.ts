import type { LoadSubsetOptions } from '@tanstack/db'
import { type Commit, type Metadata, matcher, type Reads, type Reporter, rowsWhere, whenLoaded } from './reads.js'
import type { Run } from './run.js'

/** Follows any source that is no query collection. All that it says is pushed, except for its lists. */
export class StreamReads implements Reads {
  readonly caughtUp: Promise<boolean>
  #answered!: (caughtUp: boolean) => void
  #run: Run
  #reporter: Reporter
  #startedAt: number
  #starting = true
  #catchingUp: boolean
  /** Holds an eager source's cursors until its first list, which its first markReady ends. */
  #firstList: Map<string, unknown> | undefined
  #committed = false
  /** The position at which the source last lost its connection. It may ask for a list from then on. */
  #failedAt: number | undefined

  constructor(source: Run, reporter: Reporter, resumes: boolean) {
    this.#run = source
    this.#reporter = reporter
    this.#startedAt = reporter.position()
    this.#catchingUp = resumes
    if (!resumes && !source.onDemand) this.#firstList = new Map()
    this.caughtUp = new Promise((resolve) => {
      this.#answered = resolve
    })
  }

  watch(metadata: Metadata): Metadata {
    return metadata
  }

  started(): void {
    this.#starting = false
  }

  committed({ rows, cursors, truncated, begunAt }: Commit): void {
    const reporter = this.#reporter
    this.#committed = true
    for (const [key, value] of cursors) this.#firstList?.set(key, value)
    if (truncated && this.#run.onDemand) {
      reporter.report({ kind: 'emptied' })
      reporter.report({ kind: 'pushed', rows })
      reporter.emptied()
    } else if (truncated) this.#list(cursors, this.#failedAt ?? begunAt)
    else if (this.#firstList) reporter.report({ kind: 'fetched', rows, asOf: this.#startedAt })
    else if (rows.size || cursors.size) reporter.report({ kind: 'pushed', rows, cursors })
  }

  #list(cursors: Map<string, unknown>, askedAt: number): void {
    const first = this.#firstList
    const rows = rowsWhere(this.#run.hidden)
    this.#firstList = this.#failedAt = undefined
    this.#catchingUp = false
    this.#answered(true)
    this.#reporter.report({ kind: 'listed', rows, cursors: first ?? cursors, asOf: first ? this.#startedAt : askedAt })
    this.#reporter.ready()
  }

  markedReady(): void {
    // With no commit before it, markReady is as likely to follow a failure as an empty list.
    if (this.#firstList && this.#committed) this.#list(this.#firstList, this.#startedAt)
    // A source that is ready as it starts has not heard from its server.
    const caughtUp = this.#catchingUp && !this.#starting
    if (caughtUp) this.#reporter.report({ kind: 'caughtUp', asOf: this.#startedAt })
    this.#firstList = undefined
    this.#catchingUp = false
    this.#answered(caughtUp)
    this.#reporter.ready()
  }

  failed(): void {
    this.#failedAt = this.#reporter.position()
    this.#answered(false)
  }

  load(options: LoadSubsetOptions, subset?: string): true | Promise<void> | undefined {
    const { loader, hidden } = this.#run
    const result = loader.loadSubset?.(options)
    if (!subset) return result
    const covers = matcher(options)
    // The pages before a cursor are other subsets.
    const pages = [options.cursor?.whereFrom, options.cursor?.whereCurrent].map((where) => matcher({ where }))
    return whenLoaded(result, () => {
      const rows = rowsWhere(hidden, (row) => covers(row) && pages.some((holds) => holds(row)))
      // The source may answer from what it read earlier in this run.
      this.#reporter.report({ kind: 'listed', subset, rows, asOf: this.#startedAt })
    })
  }

  unloaded(): void {}

  refetch<T>(call: () => T): T {
    return call()
  }
}
