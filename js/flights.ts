import type { Engine } from './engine.js'
import { createFlight, type Returned, type Route, sendWrites, unwrap, versionOf, type Write } from './handlers.js'
import { putProblem, withBody } from './problem.js'
import { encode, Message, type RequestUpdate, readSubject } from './protocol.js'
import type { Flight } from './types.js'
import { storable } from './values.js'

type ActionHandler = (payload: never, flight: Flight) => unknown

/** Calls the app's handlers for the requests that Go starts, and tells it how they ended. */
export class Flights {
  #routes = new Map<string, Route>()
  #actions = new Map<string, ActionHandler>()
  #air = new Map<number, AbortController>()
  #engine: Engine

  constructor(engine: Engine) {
    this.#engine = engine
  }

  addCollection(id: string, route: Route): void {
    this.#routes.set(encode(id), route)
    this.#announce(encode(id), route)
  }

  addAction(name: string, handler: ActionHandler): void {
    this.#actions.set(encode(name), handler)
    this.#announce(encode(name))
  }

  /** Tells a new user's Tab of every handler. */
  announceAll(): void {
    for (const [name, route] of this.#routes) this.#announce(name, route)
    for (const name of this.#actions.keys()) this.#announce(name)
  }

  #announce(name: string, route?: Route): void {
    this.#engine
      .command('handle')
      .put(route && name, route ? '' : name, !!route?.onInsert, !!route?.onUpdate, !!route?.onDelete)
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
    const copy = (at: number): unknown => storable(values[at]) ?? values[at]
    const present = (name: string, at: number): object => (at < 0 ? {} : { [name]: copy(at) })
    const first = flights[0] as RequestUpdate['flights'][number]
    let reply = new Message()
    try {
      const basics = {
        id,
        attempt,
        user,
        signal: controller.signal,
        ...present('metadata', flights[1] ? -1 : first.metadata),
      }
      const route = this.#routes.get(first.collection) as Route
      let results: Returned[] = []
      if (first.action) {
        await unwrap(await this.#actions.get(first.action)?.(copy(first.value) as never, createFlight(basics)))
      } else {
        const writes = flights.map((flight) => {
          const { collection: _, ...write } = readSubject(flight, copy(flight.value))
          return {
            id: flight.id,
            ...write,
            ...present('original', flight.original),
            ...present('metadata', flight.metadata),
          }
        }) as Write[]
        results = await sendWrites(route, writes, createFlight(basics, writes))
      }
      reply.put(false, results.length)
      for (const result of results) {
        if ('error' in result) putProblem(reply, result.error).storedRow(undefined, undefined, '')
        else reply.put(false).storedRow(result.key, result.row, versionOf(route, result.row))
      }
    } catch (thrown) {
      reply = putProblem(new Message(), await withBody(thrown)).put(0)
    }
    if (controller.signal.aborted) return
    this.#air.delete(number)
    this.#engine.command('land').put(number).append(reply)
  }
}
