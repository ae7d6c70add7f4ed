// Plans the writes, and makes them in a tab. A write's number is in what it sends, so the backend's record shows it.
import { randomUUID } from 'node:crypto'

export class Plan {
  /** Every write that a tab was asked to make, by number: `{ number, op, id, listId?, alone?, saved? }`. */
  writes = []
  #below

  constructor(below) {
    this.#below = below
  }

  get savedCount() {
    return this.writes.filter(({ saved }) => saved).length
  }

  /** Plans a burst for each tab. A todo is one tab's for the round, so that its writes have a known order. */
  round(tabs, size) {
    const doomed = new Set(this.writes.filter(({ op }) => op === 'delete').map(({ id }) => id))
    const living = this.writes.filter(({ op, id, saved }) => op === 'insert' && saved && !doomed.has(id))
    const hands = Array.from({ length: tabs }, () => [])
    for (const { id } of living.slice(-tabs * size)) hands[this.#below(tabs)].push(id)
    return hands.map((ids) => this.#burst(ids, size))
  }

  #burst(ids, size) {
    const first = this.writes.length
    const listId = `temp_${randomUUID()}`
    // A write that goes alone folds with no other, so the backend must have that very write.
    const add = (op, id) => this.writes.push({ number: this.writes.length, op, id, listId, alone: !this.#below(2) })
    add('list', listId)
    while (this.writes.length < first + size - 1) {
      const roll = this.#below(10)
      if (roll < 2 || !ids.length) {
        ids.push(`r${this.writes.length}`)
        add('insert', ids.at(-1))
      } else if (roll < 3) add('delete', ids.splice(this.#below(ids.length), 1)[0])
      else add('update', roll < 6 ? ids.at(-1) : ids[this.#below(ids.length)])
    }
    add('complete', listId)
    return this.writes.slice(first)
  }
}

/** Runs in a tab: makes the writes a few milliseconds apart, and logs each that is saved. */
export async function makeWrites(writes) {
  const { outbox, lists, todos, completeAll } = sample
  const pause = () => new Promise((resolve) => setTimeout(resolve, 5))
  const saving = []
  for (const { number, op, id, listId, alone } of writes) {
    const config = alone ? { metadata: { number } } : {}
    const text = `w${number}`
    // Another tab may have made the todo only just now.
    for (let tries = 0; (op === 'update' || op === 'delete') && !todos.has(id); tries++) {
      if (tries === 10_000) throw new Error(`The todo ${id} was saved, and this tab does not show it.`)
      await pause()
    }
    const transaction = {
      list: () => lists.insert({ id, name: text, position: number + 1 }),
      complete: () => completeAll({ listId }),
      insert: () => todos.insert({ id, listId, title: text, done: false, position: number }, config),
      update: () => todos.update(id, config, (todo) => Object.assign(todo, { title: text })),
      delete: () => todos.delete(id, config),
    }[op]()
    saving.push(outbox.saved(transaction).then(() => console.debug(`saved ${number}`)))
    await pause()
  }
  await Promise.all(saving)
}
