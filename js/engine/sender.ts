import type { Checker } from '../tanstack/checks.js'
import { compare } from '../tanstack/fields.js'
import type { SendingOptions } from '../types.js'
import { Conflicts } from './conflicts.js'
import type { Engine } from './engine.js'
import { Flights } from './flights.js'
import { type Answer, type Check, encode, revive, type Update } from './protocol.js'

/** Does what Go asks of the leader, in a page or a service worker: requests, reads, and renewing the session. */
export class Sender {
  readonly flights: Flights
  /** By collection id, for those that are open. */
  readonly checkers: Map<string, Checker> = new Map()
  #engine: Engine
  #conflicts: Conflicts
  /** Counts the users, so that no answer goes to a later one's Tab. */
  #users = 0

  constructor(engine: Engine, options: SendingOptions) {
    this.#engine = engine
    this.flights = new Flights(engine, options)
    this.#conflicts = new Conflicts(engine, this.flights, this.checkers)
  }

  fly({ aborted = [], requests = [] }: Update, values: unknown[], user: string | null): void {
    const users = this.#users
    this.flights.abort(aborted)
    // A handler may switch users, or close the Outbox.
    for (const request of requests) {
      if (users === this.#users && !this.#engine.closed) this.flights.fly(request, values, user)
    }
  }

  answer(update: Update, values: unknown[], user: string | null): void {
    for (const sent of update.checks ?? []) this.#check(revive<Check>(sent, values), user)
    this.#conflicts.update(update, values, user)
    if (update.unauthorized) this.#renew()
  }

  /** Ends all that runs for the current user. */
  abort(): void {
    this.#users++
    for (const checker of this.checkers.values()) checker.forget()
    this.#conflicts.abort()
    this.flights.abort()
  }

  async #renew(): Promise<void> {
    const users = this.#users
    const renewed = await this.flights.session.renew()
    if (users === this.#users) this.#engine.command('renewed').put(renewed)
  }

  #check(asked: Check, user: string | null): void {
    const users = this.#users
    // Nobody else can have made a row under a new random key, whatever has been done to it since.
    const isOwnKey = this.flights.routes.get(asked.collection)?.randomKeys && !asked.original && !asked.keyless
    const answer = ({ finding: found, keys = [] }: Answer): void => {
      if (users !== this.#users) return
      const finding = isOwnKey && found === 'different' ? 'same' : found
      const message = this.#engine.command('checked').put(asked.number, finding, keys.length)
      for (const key of keys) message.put(encode(key))
    }
    const checker = this.checkers.get(asked.collection)
    if (checker) checker.ask(asked, answer)
    else this.#checkByHandler(asked, user).then(answer)
  }

  async #checkByHandler(asked: Check, user: string | null): Promise<Answer> {
    const { number, collection, key, row: written, keyless } = asked
    const route = this.flights.routes.get(collection)
    // Only a source can find a row by its fields.
    if (!route?.read || keyless) return { finding: 'unknown' }
    const read = { id: `${number}`, collection, key, original: written }
    const { row, problem } = await this.#conflicts.byHandler(route, read, user)
    if (problem) return { finding: 'unknown' }
    return { finding: row ? compare(row, asked) : 'gone' }
  }
}
