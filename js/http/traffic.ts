// Sends the requests of one call of a handler, for `request` and `flight.fetch`, and keeps what each write met.

import type { Problem } from '../engine/protocol.js'
import { OutboxUnreachable } from '../errors.js'
import { isPlain } from '../values.js'
import { describeAnswer, graphqlErrors, isPage, isRead, noteReceived, WEB_PAGE } from './body.js'
import { type Numbered, Numbering } from './numbering.js'
import { type Examined, examine, type Failed, isMissing } from './problem.js'
import { type Session, urlOf } from './session.js'
import { Transfer } from './transfer.js'

export interface Sender {
  id: string
  user: string | null
  signal: AbortSignal
  session: Session
  /** A write needs a new key for each time that its number is here. */
  refused?: number[]
  /** The writes of the Flight's earlier tries. This try adds its own. */
  numbered?: Numbered[]
  /** Is told how many bytes of the call's uploads have left. */
  progress?(sent: number, total: number): void
}

export interface Outgoing {
  input: RequestInfo | URL
  init: RequestInit & { method: string; headers: Headers }
  /** The body, in a form that is equal for two tries of one request. */
  content: unknown
  timeout?: number
  /** The handler's client gets the reply, and may hide a failure. */
  isWatched: boolean
  /** Gives the reply's body, or `undefined` to leave it unread. */
  read(response: Response, method: string): Promise<unknown>
}

export interface Incoming {
  response: Response
  body: unknown
  failure?: Error
  /** The failure is only that a DELETE found nothing to delete. */
  isGone?: boolean
}

/** A write's failure. */
export interface Seen extends Failed {
  notFound?: boolean
  isGone?: boolean
}

interface Try {
  number: number
  isWatched: boolean
  ended?: Promise<unknown>
  status?: number
  body?: unknown
  result: 'waiting' | 'applied' | Seen
}

function failureOf({ ok, status, headers, redirected }: Response, body: unknown): Error | undefined {
  // A redirect keeps PATCH and DELETE, which a sign-in page answers with 404 or 405.
  if ((ok || redirected) && isPage(body, headers)) return new OutboxUnreachable(WEB_PAGE)
  if (!status) return new OutboxUnreachable('The reply was opaque.')
  const details = { status, headers, body: body === '' ? undefined : body }
  if (!ok) return Object.assign(new Error(describeAnswer(status, body)), { name: 'HTTPError' }, details)
  const [error] = graphqlErrors(body)
  return error && Object.assign(new Error(error.message), { name: 'GraphQLError' }, details)
}

function isRefusal({ status = 0, kind }: Problem): boolean {
  return !kind && status >= 400 && status < 500
}

/** An answer about the key itself leaves open whether an earlier request with that key was applied. */
function isAboutKey({ status, retryAfter, excerpt = '' }: Problem): boolean {
  return (status === 409 && !!retryAfter) || /idempoten/i.test(excerpt)
}

export class Traffic {
  #sender: Sender
  #numbering: Numbering
  #tries: Try[] = []
  /** The bytes sent and to send, by the number of each write that is an upload. */
  #uploads = new Map<number, [sent: number, total: number]>()
  /** Some read found nothing. */
  #readMissed = false
  /** The requests that `headers` failed for, and that so never left. `undefined` stands for a read. */
  #withheld = new Set<Try | undefined>()
  /** Requests are numbered in the order of the calls, however long one takes to prepare. */
  #turn: Promise<unknown> = Promise.resolve()

  constructor(sender: Sender) {
    this.#sender = sender
    this.#numbering = new Numbering(sender.numbered)
  }

  send(prepared: Outgoing | Promise<Outgoing>): Promise<Incoming> {
    // The exchange is wrapped, so that the next request does not wait for its reply.
    const started = Promise.all([prepared, this.#turn]).then(([outgoing]) => ({ exchange: this.#start(outgoing) }))
    this.#turn = Promise.allSettled([this.#turn, started])
    return started.then(({ exchange }) => exchange)
  }

  #start(outgoing: Outgoing): Promise<Incoming> {
    const { input, init, content, isWatched } = outgoing
    const { user } = this.#sender
    if (user !== null && !init.headers.has('Outbox-User')) {
      // encodeURIComponent throws on half of a surrogate pair.
      init.headers.set('Outbox-User', encodeURIComponent(user.replace(/\p{Surrogate}/gu, '\uFFFD')))
    }
    if (isRead(init.method, content)) return this.#exchange(outgoing)
    const url = urlOf(input)
    const attempt: Try = { number: this.#numbering.numberOf(init.method, url, content), isWatched, result: 'waiting' }
    if (!init.headers.has('Idempotency-Key')) init.headers.set('Idempotency-Key', this.#keyOf(attempt.number))
    const exchange = this.#exchange(outgoing, attempt)
    attempt.ended = Promise.allSettled([exchange])
    this.#tries.push(attempt)
    return exchange
  }

  /** The header is a Structured Fields string, so it is quoted. */
  #keyOf(number: number): string {
    const { id, refused = [] } = this.#sender
    const refusals = refused.filter((other) => other === number).length
    return `"${id}${number ? `.${number}` : ''}${refusals ? `-${refusals}` : ''}"`
  }

  #report(number: number, sent: number, total: number): void {
    this.#uploads.set(number, [sent, total])
    const sum = (at: 0 | 1): number => [...this.#uploads.values()].reduce((bytes, upload) => bytes + upload[at], 0)
    this.#sender.progress?.(sum(0), sum(1))
  }

  async #exchange({ input, init, timeout, read }: Outgoing, attempt?: Try): Promise<Incoming> {
    const signals = init.signal ? [this.#sender.signal, init.signal] : [this.#sender.signal]
    const report = (sent: number, total: number): void => attempt && this.#report(attempt.number, sent, total)
    const transfer = new Transfer(input, init, { id: this.#sender.id, timeout, signals, report })
    const { signal, release } = transfer.deadline
    try {
      await this.#sender.session.complete(input, init, this.#sender.user, signal).catch((failure) => {
        this.#withheld.add(attempt)
        throw failure
      })
      const response = await transfer.send()
      const body = await read(response, init.method)
      // A body that is still to be read stays under the signals.
      if (body !== undefined) release()
      const failure = failureOf(response, body)
      const examined = failure && (await examine(failure))
      const isGone = init.method === 'DELETE' && examined?.notFound
      if (attempt) {
        attempt.status = response.status
        attempt.body = body
        attempt.result = examined ? { ...examined, failure, isGone } : 'applied'
        noteReceived(body)
      } else if (examined && isMissing(examined.problem)) {
        this.#readMissed = true
      }
      return { response, body, failure, isGone }
    } catch (cause) {
      release()
      // The caller's signal may have any reason, which need not look like a lost request.
      const failure = signal.aborted
        ? new OutboxUnreachable('The request was aborted, or timed out.', { cause })
        : cause
      if (attempt) attempt.result = { failure, problem: (await examine(failure)).problem }
      throw cause
    }
  }

  /** Waits for the writes that a handler began with `flight.fetch` and did not wait for itself. */
  async settle(): Promise<void> {
    await this.#turn
    await Promise.all(this.#tries.map(({ isWatched, ended }) => isWatched && ended))
  }

  get sawWrite(): boolean {
    return this.#tries.length > 0
  }

  /** Some write was answered with a 207. */
  get sawReport(): boolean {
    return this.#tries.some(({ status }) => status === 207)
  }

  /** The last failure of each write through `flight.fetch` of which no try succeeded. */
  get failures(): Seen[] {
    const last = new Map<number, Seen>()
    for (const { number, isWatched, result } of this.#tries) {
      if (isWatched && typeof result === 'object') last.set(number, result)
    }
    for (const { number, result } of this.#tries) if (result === 'applied') last.delete(number)
    return [...last.values()]
  }

  /** Whether a delete's failure shows that its row is gone. What was seen here outweighs the handler's account. */
  showsGone({ problem, notFound, hasCode }: Examined): boolean {
    const failures = this.#tries.flatMap(({ result }) => (typeof result === 'object' ? [result] : []))
    const misses = failures.filter((seen) => isMissing(seen.problem))
    if (misses.length === 0) return notFound && !this.#readMissed
    return isMissing(problem) && misses.every((seen) => seen.isGone || (hasCode && seen.notFound))
  }

  /** What the server may have of a call that failed. */
  progress(failed: Failed): Required<Pick<Problem, 'partial' | 'refused' | 'withheld'>> {
    const refused = new Set<number>()
    const open = new Set<number>()
    let partial = false
    for (const { number, body, result: met } of this.#tries) {
      // A 200 whose body the handler returned as its failure was no success.
      const result = isPlain(body) && body === failed.failure ? failed : met
      if (typeof result === 'string' || result.problem.partial) partial = true
      const isRefused = typeof result === 'object' && isRefusal(result.problem) && !result.problem.partial
      if (isRefused && !isAboutKey(result.problem)) refused.add(number)
      else open.add(number)
    }
    return {
      // Beside a refusal, a write whose reply was lost may have been applied.
      partial: partial || (refused.size > 0 && open.size > 0),
      refused: [...refused].filter((number) => !open.has(number)),
      withheld: this.#withheld.size > 0 && this.#tries.every((attempt) => this.#withheld.has(attempt)),
    }
  }
}
