import { compileSingleRowExpression, type LoadSubsetOptions, toBooleanPredicate } from '@tanstack/db'
import type { Key, Row } from '../types.js'
import type { Asked, Source, SourceListener } from './source.js'

function isWindow({ limit, offset, cursor }: LoadSubsetOptions): boolean {
  return limit !== undefined || !!offset || !!cursor
}

function matcher({ where }: LoadSubsetOptions): (row: Row) => boolean {
  try {
    const test = where && compileSingleRowExpression(where)
    return (row) => !test || toBooleanPredicate(test(row))
  } catch {
    return () => false
  }
}

/** The subsets that live queries want of an on-demand source. They outlast its runs. */
export class Demands {
  #waiting = new Map<LoadSubsetOptions, (() => void) | undefined>()
  #source: Source | undefined
  #shown: Map<Key, Row>
  #listener: SourceListener
  #showable = false
  #cutOff = false

  constructor(shown: Map<Key, Row>, listener: SourceListener) {
    this.#shown = shown
    this.#listener = listener
  }

  add(options: LoadSubsetOptions): true | Promise<void> {
    const answered = new Promise<void>((resolve) => this.#waiting.set(options, resolve))
    this.#load(options)
    this.#answerFromReplica(options)
    return this.#waiting.get(options) ? answered : true
  }

  remove(options: LoadSubsetOptions): void {
    this.#answer(options)
    if (this.#waiting.delete(options)) this.#source?.unload(options)
  }

  serveFrom(source: Source | undefined): void {
    this.#source = source
    for (const options of this.#waiting.keys()) this.#load(options)
  }

  /** Lets live queries go on with the Replica, once it is on screen. */
  release(showable: boolean, cutOff: boolean): void {
    const shownNow = showable && !this.#showable
    const cutOffNow = cutOff && !this.#cutOff
    this.#showable = showable
    this.#cutOff = cutOff
    if (shownNow && this.#source?.query) this.serveFrom(this.#source)
    if (shownNow || cutOffNow) for (const options of this.#waiting.keys()) this.#answerFromReplica(options)
  }

  #answer(options: LoadSubsetOptions): void {
    const resolve = this.#waiting.get(options)
    if (resolve) this.#waiting.set(options, undefined)
    resolve?.()
  }

  #answerFromReplica(options: LoadSubsetOptions): void {
    if (!this.#showable || !this.#waiting.get(options)) return
    if (this.#cutOff || (!isWindow(options) && [...this.#shown.values()].some(matcher(options)))) this.#answer(options)
  }

  #load(options: LoadSubsetOptions): void {
    const source = this.#source
    // A query's subset is compared with the Replica, which must be on screen first.
    if (source?.query && !this.#showable) return
    const asked: Asked = [this.#listener.position(), Date.now()]
    const loaded = (): void => {
      if (source !== this.#source || !this.#waiting.has(options)) return
      // Only a query is known to have put each row of the subset in its collection.
      if (source?.query && !isWindow(options)) this.#dropUnlisted(source, options, asked)
      this.#answer(options)
    }
    const failed = (error: unknown): void => {
      if (source !== this.#source || !this.#waiting.has(options) || options.signal?.aborted) return
      this.#listener.failed(error)
      this.#answer(options)
    }
    try {
      const result = source?.loader.loadSubset?.(options)
      if (result === true) loaded()
      else result?.then(loaded, failed)
    } catch (error) {
      failed(error)
    }
  }

  /** A stored row that the subset covers, and the server no longer lists, has gone. */
  #dropUnlisted(source: Source, options: LoadSubsetOptions, asked: Asked): void {
    const covers = matcher(options)
    const gone = new Map<Key, object>()
    for (const [key, row] of this.#shown) {
      if (!row.$hasPendingWrites && !source.hidden.base.has(key) && covers(row)) gone.set(key, {})
    }
    if (gone.size) this.#listener.report({ rows: gone, cursors: new Map(), asked })
  }
}
