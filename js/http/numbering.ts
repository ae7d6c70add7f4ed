// Numbers a Flight's writes, so that each has the same Idempotency-Key on every try.

/** How many Flights are remembered, and how many writes of each. */
const LIMIT = 1000

/** A write that some try made. It is kept as hashes, since a body may be large. */
export interface Numbered {
  /** The method and the address, without its query. */
  endpoint: number
  /** The query, and the body if that is text. */
  detail: number
}

/** FNV-1a. */
function hash(text: string): number {
  let sum = 0x811c9dc5
  for (let at = 0; at < text.length; at++) sum = Math.imul(sum ^ text.charCodeAt(at), 0x01000193)
  return sum
}

/** The writes of each Flight that this tab has tried and not delivered. A write's place is its number. */
export class NumberedFlights {
  #flights = new Map<string, Numbered[]>()

  /** Gives the list that a try reads and adds to. The Flight that was tried longest ago makes room. */
  of(id: string): Numbered[] {
    const earlier = this.#flights.get(id) ?? []
    const numbered = earlier.length > LIMIT ? [] : earlier
    this.#flights.delete(id)
    this.#flights.set(id, numbered)
    const [oldest = id] = this.#flights.keys()
    if (this.#flights.size > LIMIT) this.#flights.delete(oldest)
    return numbered
  }

  forget(id: string): void {
    this.#flights.delete(id)
  }
}

/** Numbers the writes of one try. */
export class Numbering {
  #numbered: Numbered[]
  /** The distinct writes of this try, by number. */
  #made = new Map<number, { target: string; content: unknown }>()

  constructor(numbered: Numbered[] = []) {
    this.#numbered = numbered
  }

  /** A handler's second write needs its own number, or the server would replay the first. */
  numberOf(method: string, url: URL, content: unknown): number {
    const target = `${method} ${url}`
    for (const [number, write] of this.#made) if (write.target === target && write.content === content) return number
    const endpoint = hash(`${method} ${url.origin}${url.pathname}`)
    const detail = hash(`${url.search} ${typeof content === 'string' ? content : ''}`)
    const number = this.#placeOf({ endpoint, detail })
    this.#numbered[number] = { endpoint, detail }
    this.#made.set(number, { target, content })
    return number
  }

  /** A body that is made anew may differ, as by a time in it. The order of the calls to its endpoint then decides. */
  #placeOf({ endpoint, detail }: Numbered): number {
    const free = [...this.#numbered.entries()].filter(
      ([at, write]) => write.endpoint === endpoint && !this.#made.has(at),
    )
    const earlier = free.find(([, write]) => write.detail === detail) ?? free[0]
    return earlier ? earlier[0] : this.#numbered.length
  }
}
