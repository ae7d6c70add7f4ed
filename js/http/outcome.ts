// Works out how a call of a handler ended, from what it returned or threw and what its requests met.

import type { Problem } from '../engine/protocol.js'
import { guarded, invalid } from '../errors.js'
import type { Classification, OutboxOptions, Row } from '../types.js'
import { examine, type Failed, foremost } from './problem.js'
import { type Reading, readBatch, readReturned, type Target } from './reply.js'
import type { Traffic } from './traffic.js'

/** A write is delivered unless it has `failed`. */
export interface Outcome {
  failed?: Failed
  row?: Row
}

const CLASSIFICATIONS: unknown[] = ['unreachable', 'unauthorized', 'refused', 'delivered']

/** What `flight.fetch` saw adds what a failure does not show. */
async function explain(failure: unknown, seen: Failed | undefined): Promise<Problem> {
  const { problem } = await (seen ? examine(failure, seen.failure) : examine(failure))
  return problem
}

/** Whether a handler's failure may be the one that was seen. Clients wrap it in errors of their own. */
function accountsFor(reported: Problem, { status, kind, message }: Problem): boolean {
  const isAlike = reported.status === status && reported.kind === kind
  return (isAlike && !!(status || kind)) || reported.message.includes(message)
}

export class Judge {
  /** The `txid` that the handler returned, as JSON text. */
  txid: string | undefined
  #traffic: Traffic
  #classify: OutboxOptions['classify']

  constructor(traffic: Traffic, classify: OutboxOptions['classify']) {
    this.#traffic = traffic
    this.#classify = classify
  }

  /** Runs the handler of one write. */
  async single(handler: () => unknown, targets: Target[]): Promise<Outcome> {
    const reading = await this.#run(handler, (returned, isReport) => readReturned(returned, targets, isReport))
    return this.#whole(reading, targets[0]?.isDelete)
  }

  /** Runs the handler of an action that changes the targets. */
  async action(handler: () => unknown, targets: Target[]): Promise<Outcome> {
    return this.#markUnseen(await this.single(handler, targets))
  }

  /** Runs `onBatch`. Gives an Outcome for each write, or one for them all. */
  async batch(handler: () => unknown, targets: Target[]): Promise<Outcome | Outcome[]> {
    const readings = await this.#run(handler, (returned, isReport) => readBatch(returned, targets, isReport))
    if (!Array.isArray(readings)) {
      const outcome = await this.#whole(readings, false)
      return targets.length > 1 ? this.#markUnseen(outcome) : outcome
    }
    if (readings.length !== targets.length) {
      const failure = new TypeError(`onBatch returned ${readings.length} results for ${targets.length} writes`)
      const miscounted = { failure, problem: { name: failure.name, message: failure.message, partial: true } }
      return { failed: (await this.#hidden([], false)) ?? miscounted }
    }
    // What `flight.fetch` saw may be of any write that the handler calls delivered, so it then explains no other.
    const seen = readings.every(({ failures }) => failures.length > 0) ? this.#seen : undefined
    const reported = readings.flatMap(({ failures }) => failures)
    const hidden = await this.#hidden(reported, false, seen)
    // Which write the hidden failure was of is not known, so any of them may have been applied.
    const failed = hidden && { ...hidden, problem: { ...hidden.problem, partial: true } }
    const outcomes = await Promise.all(
      readings.map((reading, at) => this.#outcomeOf(reading, targets[at]?.isDelete, seen)),
    )
    if (!failed) return outcomes
    // An error that shows nothing may stand for the hidden failure, and an outage must not roll its write back.
    const showsNothing = ({ problem }: Failed): boolean => !problem.status && !problem.kind
    return outcomes.map(({ failed: own }) => ({
      failed: own && showsNothing(own) ? foremost([own, failed]) : (own ?? failed),
    }))
  }

  /** With a client of its own, a handler may have made several requests, and failed only at the last. */
  #markUnseen(outcome: Outcome): Outcome {
    if (outcome.failed) outcome.failed.problem.unseen = !this.#traffic.sawWrite
    return outcome
  }

  async #run<T>(
    handler: () => unknown,
    read: (returned: unknown, isReport: boolean) => Promise<T>,
  ): Promise<T | Reading> {
    let returned: unknown
    try {
      returned = await handler()
    } catch (thrown) {
      return { failures: [thrown] }
    }
    const { txid } = Object(returned)
    if (typeof txid === 'number' || typeof txid === 'string') this.txid = JSON.stringify(txid)
    // A returned list may hold promises, whose rejections must be handled before anything else is waited for.
    const reading = await read(returned, this.#traffic.sawReport)
    await this.#traffic.settle()
    return reading
  }

  async #whole(reading: Reading, isDelete = false): Promise<Outcome> {
    const outcome = await this.#outcomeOf(reading, isDelete, this.#seen)
    const failed = outcome.failed ?? (await this.#hidden(reading.failures, isDelete, this.#seen))
    if (!failed) return outcome
    const { partial, ...rest } = this.#traffic.progress(failed)
    return {
      failed: { ...failed, problem: { ...failed.problem, ...rest, partial: partial || failed.problem.partial } },
    }
  }

  async #outcomeOf({ failures, partial, row }: Reading, isDelete = false, seen?: Failed): Promise<Outcome> {
    const standing = await this.#standing(failures, isDelete, seen)
    const failed = foremost(standing)
    if (!failed) return { row: isDelete ? undefined : row }
    if (partial || standing.length < failures.length) failed.problem.partial = true
    return { failed }
  }

  /** The failure to go by, of those that `flight.fetch` saw. */
  get #seen(): Failed | undefined {
    return foremost(this.#traffic.failures)
  }

  /** A failure that `flight.fetch` saw, and the handler has not reported. */
  async #hidden(reported: unknown[], isDelete: boolean, seen?: Failed): Promise<Failed | undefined> {
    // A reported 404 is taken for a harmless one first, so that it cannot cover for a proxy's.
    const left = this.#traffic.failures.sort((a, b) => Number(!a.isGone) - Number(!b.isGone))
    for (const failure of reported) {
      const problem = await explain(failure, seen)
      const at = left.findIndex((other) => accountsFor(problem, other.problem))
      if (at >= 0) left.splice(at, 1)
    }
    const failures = left.filter(({ isGone }) => !isGone).map(({ failure }) => failure)
    return foremost(await this.#standing(failures, isDelete))
  }

  /** Reads failures, and leaves out those that mean that the write is delivered. */
  async #standing(failures: unknown[], isDelete: boolean, seen?: Failed): Promise<Failed[]> {
    const standing: Failed[] = []
    for (const failure of failures) {
      const kind = this.#ask(failure)
      if (kind === 'delivered') continue
      // What `flight.fetch` saw is never what makes a failure a delivery: the handler must show the 404 itself.
      if (!kind && isDelete && this.#traffic.showsGone(await examine(failure))) continue
      const problem = await explain(failure, seen)
      standing.push({ failure, problem: { ...problem, kind: kind ?? problem.kind } })
    }
    return standing
  }

  /** A `classify` that throws, or answers with something else, is reported and leaves the built-in rules. */
  #ask(failure: unknown): Classification | undefined {
    const classify = this.#classify
    let kind: Classification | undefined
    guarded(() => {
      const answer = classify?.(failure) ?? undefined
      if (answer !== undefined && !CLASSIFICATIONS.includes(answer)) {
        throw invalid(`classify returned ${String(answer)}. It may return nothing, or: ${CLASSIFICATIONS.join(', ')}.`)
      }
      kind = answer
    })
    return kind
  }
}
