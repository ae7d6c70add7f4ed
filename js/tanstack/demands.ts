import { getLoadSubsetDemandKey, type LoadSubsetOptions } from '@tanstack/db'
import type { Key, Row } from '../types.js'
import { matcher } from './reads.js'
import type { Run } from './run.js'

export interface DemandListener {
  want(subset: string, isWindow: boolean): void
  unwant(subset: string): void
  loadFailed(error: unknown, subset: string): void
}

interface Demand {
  subset: string
  /** Set until the app has its answer. */
  waiting?: { resolve(): void; reject(error: unknown): void }
  /** What the current run of the source was asked for. */
  asked?: LoadSubsetOptions
  error?: unknown
}

function isWindow({ limit, offset, cursor }: LoadSubsetOptions): boolean {
  return limit !== undefined || !!offset || !!cursor
}

/** The subsets that live queries want of an on-demand source. They outlast its runs. */
export class Demands {
  #demands = new Map<LoadSubsetOptions, Demand>()
  #run: Run | undefined
  #shown: Map<Key, Row>
  #listener: DemandListener

  constructor(shown: Map<Key, Row>, listener: DemandListener) {
    this.#shown = shown
    this.#listener = listener
  }

  add(options: LoadSubsetOptions): true | Promise<void> {
    const demand: Demand = { subset: getLoadSubsetDemandKey(options) ?? '*' }
    const answered = new Promise<void>((resolve, reject) => {
      demand.waiting = { resolve, reject }
    })
    this.#demands.set(options, demand)
    this.#listener.want(demand.subset, isWindow(options))
    this.#load(options, demand)
    return demand.waiting || demand.error ? answered : true
  }

  remove(options: LoadSubsetOptions): void {
    const demand = this.#demands.get(options)
    if (!demand) return
    this.#demands.delete(options)
    answer(demand)
    if (!this.#named(demand.subset).length) this.#listener.unwant(demand.subset)
    if (demand.asked) this.#run?.unload(demand.asked)
  }

  /** Tells a new Tab of every subset. */
  announce(): void {
    for (const [options, { subset }] of this.#demands) this.#listener.want(subset, isWindow(options))
  }

  /** Loads every subset, from a new run or from one that has dropped them. */
  serveFrom(source: Run | undefined): void {
    const before = this.#run
    this.#run = source
    for (const demand of this.#demands.values()) {
      if (demand.asked && source === before) source?.unload(demand.asked)
      demand.asked = undefined
    }
    for (const [options, demand] of [...this.#demands]) this.#load(options, demand)
  }

  get isServed(): boolean {
    return !!this.#run
  }

  /** Lets live queries go on with what is on screen: those of one subset, or all. */
  release(subset?: string): void {
    for (const demand of subset ? this.#named(subset) : this.#demands.values()) answer(demand)
  }

  /** Hands live queries the source's failure. */
  refuse(subset: string): void {
    for (const demand of this.#named(subset)) {
      if (!demand.error) continue
      demand.waiting?.reject(demand.error)
      demand.waiting = undefined
    }
  }

  #named(subset: string): Demand[] {
    return [...this.#demands.values()].filter((demand) => demand.subset === subset)
  }

  #load(options: LoadSubsetOptions, demand: Demand): void {
    const source = this.#run
    if (!source || demand.asked) return
    const asked = this.#widened(options, source)
    const isCurrent = (): boolean => demand.asked === asked && this.#run === source && this.#demands.has(options)
    const loaded = (): void => {
      if (isCurrent()) answer(demand)
    }
    const failed = (error: unknown): void => {
      if (!isCurrent() || options.signal?.aborted) return
      demand.error = error || new Error()
      this.#listener.loadFailed(demand.error, demand.subset)
    }
    demand.asked = asked
    try {
      const result = source.reads.load(asked, demand.subset)
      if (result instanceof Promise) result.then(loaded, failed)
      else loaded()
    } catch (error) {
      failed(error)
    }
  }

  /** TanStack finds a next page's offset by counting rows on screen, where the server counts its own. */
  #widened(options: LoadSubsetOptions, { hidden }: Run): LoadSubsetOptions {
    const { offset, limit } = options
    if (!offset || limit === undefined) return options
    const covers = matcher(options)
    const countOnly = (rows: Iterable<[Key, Row]>, others: { has(key: Key): boolean }): number =>
      [...rows].filter(([key, row]) => !others.has(key) && covers(row)).length
    const earlier = Math.min(countOnly(this.#shown, hidden.base), offset)
    const later = countOnly(hidden.base.entries(), this.#shown)
    return earlier + later ? { ...options, offset: offset - earlier, limit: limit + earlier + later } : options
  }
}

function answer(demand: Demand): void {
  demand.waiting?.resolve()
  demand.waiting = undefined
}
