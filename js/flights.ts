import type { Engine } from './engine.js'
import { createFlight, type Returned, type Route, sendWrites, unwrap, versionOf, type Write } from './handlers.js'
import { problemOf, withBody } from './problem.js'
import { encode, Message, type RequestUpdate, revive } from './protocol.js'
import type { Flight, OutboxOptions } from './types.js'
import { storable } from './values.js'

type Subject = Write & { collection: string; action?: string; payload?: unknown }
type ActionHandler = (payload: never, flight: Flight) => unknown

/** Calls the app's handlers for the requests that Go starts, and tells it how they ended. */
export class Flights {
  #routes = new Map<string, Route>()
  #actions = new Map<string, ActionHandler>()
  #air = new Map<number, AbortController>()
  #engine: Engine

  constructor(engine: Engine, _options: OutboxOptions) {
    this.#engine = engine
  }

  addCollection(id: string, route: Route): void {
    this.#routes.set(id, route)
    this.#announce(id, route)
  }

  addAction(name: string, handler: ActionHandler): void {
    this.#actions.set(name, handler)
    this.#announce(name)
  }

  /** Tells a new user's Tab of every handler. */
  announceAll(): void {
    for (const [name, route] of this.#routes) this.#announce(name, route)
    for (const name of this.#actions.keys()) this.#announce(name)
  }

  #announce(name: string, route?: Route): void {
    this.#engine
      .command('handle')
      .put(route && encode(name), route ? '' : encode(name), !!route?.onInsert, !!route?.onUpdate, !!route?.onDelete)
      .put(route?.onBatch ? (route.batchSize ?? 100) : 0)
  }

  abort(numbers: number[] = [...this.#air.keys()]): void {
    for (const number of numbers) {
      const controller = this.#air.get(number)
      this.#air.delete(number)
      controller?.abort()
    }
  }

  async fly(request: RequestUpdate, values: unknown[], user: string | null): Promise<void> {
    const { number, id, attempt, flights } = request
    const controller = new AbortController()
    this.#air.set(number, controller)
    // A handler gets copies, so that it cannot change what a later try sends.
    const subjects = flights.map((flight) => revive<Subject>(flight, values, storable))
    const { collection, action, payload, metadata } = subjects[0] as Subject
    const writes = subjects.map(({ collection: _, ...write }) => write as Write)
    const { signal } = controller
    const flight = createFlight({ id, attempt, user, signal, metadata: writes[1] ? undefined : metadata }, writes)
    const route = this.#routes.get(collection) as Route
    let reply = new Message()
    try {
      let results: Returned[] = []
      if (action) await unwrap(await this.#actions.get(action)?.(payload as never, flight))
      else results = await sendWrites(route, writes, flight)
      reply.put(false, results.length)
      for (const { error, key, row } of results)
        reply.problem(error ? problemOf(error) : undefined).storedRow(key, row, versionOf(route, row))
    } catch (thrown) {
      reply = new Message().problem(problemOf(await withBody(thrown))).put(0)
    }
    if (signal.aborted) return
    this.#air.delete(number)
    this.#engine.command('land').put(number).append(reply)
  }
}
