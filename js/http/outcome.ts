// Works out how a call of a handler ended, from what it returned or threw and what its requests met.
import { guarded, invalid } from '../errors.js'
import type { Classification, OutboxOptions, Row } from '../types.js'
import { diagnose, type Failed, foremost } from './problem.js'
import { type Reading, readBatch, readReturned, type Target } from './reply.js'
import type { Traffic } from './traffic.js'

/** A write is delivered unless it has `failed`. */
export interface Outcome {
  failed?: Failed
  row?: Row
}

const CLASSIFICATIONS: unknown[] = ['unreachable', 'unauthorized', 'refused', 'delivered']

export class Judge {
  #traffic: Traffic
  #classify: OutboxOptions['classify']

  constructor(traffic: Traffic, classify: OutboxOptions['classify']) {
    this.#traffic = traffic
    this.#classify = classify
  }

  /** Runs the handler of one write, or of an action that changes the targets. */
  async single(handler: () => unknown, targets: Target[]): Promise<Outcome> {
    const reading = await this.#run(handler, (returned, isReport) => readReturned(returned, targets, isReport))
    return this.#whole(reading, targets[0]?.isDelete)
  }

  /** Runs `onBatch`. Gives an Outcome for each write, or one for them all. */
  async batch(handler: () => unknown, targets: Target[]): Promise<Outcome | Outcome[]> {
    const readings = await this.#run(handler, (returned, isReport) => readBatch(returned, targets, isReport))
    if (!Array.isArray(readings)) {
      // Unseen, the handler may have sent the writes one by one, and failed at the last.
      const partial = readings.partial || (targets.length > 1 && !this.#traffic.sawWrite)
      return this.#whole({ ...readings, partial }, false)
    }
    if (readings.length !== targets.length) {
      const failure = new TypeError(`onBatch returned ${readings.length} results for ${targets.length} writes`)
      const miscounted = { failure, problem: { name: failure.name, message: failure.message, partial: true } }
      return { failed: (await this.#hidden(0, false)) ?? miscounted }
    }
    const hidden = await this.#hidden(readings.flatMap(({ failures }) => failures).length, false)
    // Which write the hidden failure was of is not known, so any of them may have been applied.
    const failed = hidden && { ...hidden, problem: { ...hidden.problem, partial: true } }
    const outcomes = await Promise.all(readings.map((reading, at) => this.#outcomeOf(reading, targets[at]?.isDelete)))
    return outcomes.map((outcome) => (failed && !outcome.failed ? { failed } : outcome))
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
    // A returned list may hold promises, whose rejections must be handled before anything else is waited for.
    const reading = await read(returned, this.#traffic.sawReport)
    await this.#traffic.settle()
    return reading
  }

  async #whole(reading: Reading, isDelete = false): Promise<Outcome> {
    const outcome = await this.#outcomeOf(reading, isDelete)
    const failed = outcome.failed ?? (await this.#hidden(reading.failures.length, isDelete))
    if (!failed) return outcome
    const { partial, refused } = this.#traffic.progress(failed)
    return {
      failed: { ...failed, problem: { ...failed.problem, partial: partial || failed.problem.partial, refused } },
    }
  }

  async #outcomeOf({ failures, partial, row }: Reading, isDelete = false): Promise<Outcome> {
    const standing = await this.#standing(failures, isDelete)
    const failed = foremost(standing)
    if (!failed) return { row: isDelete ? undefined : row }
    if (partial || standing.length < failures.length) failed.problem.partial = true
    return { failed }
  }

  /** A failure that `flight.fetch` saw, if it saw more than the handler has owned up to. */
  async #hidden(reported: number, isDelete: boolean): Promise<Failed | undefined> {
    const seen = this.#traffic.failures
    if (seen.length <= reported) return undefined
    const failures = seen.filter(({ isGone }) => !isGone).map(({ failure }) => failure)
    return foremost(await this.#standing(failures, isDelete))
  }

  /** Reads failures, and leaves out those that mean that the write is delivered. */
  async #standing(failures: unknown[], isDelete: boolean): Promise<Failed[]> {
    const standing: Failed[] = []
    for (const failure of failures) {
      const kind = this.#ask(failure)
      if (kind === 'delivered') continue
      const own = await diagnose(failure)
      if (!kind && isDelete && this.#traffic.showsGone(own)) continue
      // What `flight.fetch` saw explains a failure, and is never what makes it a delivery.
      const seen = foremost(this.#traffic.failures)
      const { problem } = seen ? await diagnose(failure, seen.failure) : own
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
