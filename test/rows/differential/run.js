// One seed's run: a table on the server, a tab with page/pair.js, and what the two collections should show.
import { isDeepStrictEqual as isEqual } from 'node:util'
import { seeded } from '../../sample/chaos/random.js'
import { eventually, expect } from '../support/fixtures.js'
import { Shape } from '../support/shapes.js'
import { select, withUnsent } from './model.js'

const startPair = (setup) => pair.start(setup)

export class Run {
  views = []
  /** The subject's unsent writes. An unwrapped subject has none of its own, and gets them from the model. */
  unsent = []
  /** What the reference showed at the last comparison. */
  seen
  /** How the last call that was made on both sides ended: [reference, subject], until they are compared. */
  outcomes = []
  #below
  #ranks = new Set()
  #count = 0

  constructor({ kind, seed, server, wrapped }) {
    Object.assign(this, { kind, server, wrapped })
    this.table = `seed-${seed}`
    this.#below = seeded(seed)
    if (kind.source === 'electric') this.shape = new Shape(server, this.table)
    const isSecret = ({ query }) => !!query.where?.includes('secret')
    server.route(isSecret, () => ({ status: 403 }))
  }

  pick = (choices) => choices[this.#below(choices.length || 1)]

  shuffle(items) {
    const left = [...items]
    return items.map(() => left.splice(this.#below(left.length), 1)[0])
  }

  /** Text that is new to this run. */
  word(prefix) {
    return `${prefix}-${++this.#count}`
  }

  /** No two rows share a rank, so that an order has one right answer. */
  rank() {
    const rank = this.#below(1000) + 1
    if (this.#ranks.has(rank)) return this.rank()
    this.#ranks.add(rank)
    return rank
  }

  newRow(list = this.pick(['home', 'work'])) {
    return { id: this.word('row'), list, rank: this.rank(), title: this.word('title'), note: 'none' }
  }

  get rows() {
    return this.server.rows(this.table)
  }

  isWritten(row) {
    return this.unsent.some(({ id }) => id === row.id)
  }

  call(name, ...given) {
    return this.tab.evaluate(([name, given]) => pair[name](...given), [name, given])
  }

  /** `rendered` are the rows as they were when the page was made. */
  #setup(rendered) {
    const { source, options, hydrates } = this.kind
    const headStart =
      hydrates && this.pick([{ hydrated: rendered }, { hydrated: rendered }, { options: { initialData: rendered } }])
    return { id: this.table, wrapped: this.wrapped, views: this.views, source, options, ...headStart }
  }

  async start(open) {
    for (let at = 0; at < 12; at++) this.server.put(this.table, this.newRow(at % 2 ? 'home' : 'work'))
    this.views.push(this.kind.view(this.pick))
    this.tab = await open(startPair, this.#setup(this.rows))
  }

  /** Closes the app, lets `meanwhile` happen, and opens the same views again. */
  async reload(meanwhile) {
    const rendered = this.rows
    await this.tab.goto('about:blank')
    meanwhile()
    for (const view of this.views) delete view.pages
    await this.tab.restart(startPair, this.#setup(rendered))
  }

  /** Has both sides learn of the server's changes. Resolves with how each refetch ended. */
  async refetch(options) {
    return this.kind.pushes ? [] : this.call('callUtil', 'refetch', options)
  }

  #hasAnswered(reference) {
    if (reference.busy || reference.status === 'loading') return false
    if (!this.kind.pushes) return true
    // A stream does not say that it has caught up, but the server's rows do.
    if (reference.errors.length) return false
    return this.views.every((view, at) => isEqual(reference.views[at].rows, select(this.rows, view)))
  }

  #withUnsent(side) {
    return { ...side, views: side.views.map((seen, at) => withUnsent(seen, this.views[at], this.unsent)) }
  }

  /** Waits until the reference has its answer and is at rest. Resolves with what the subject must come to show. */
  async #expected() {
    let last
    const atRest = async () => {
      const before = last
      last = (await this.call('read'))[0]
      return this.#hasAnswered(last) && isEqual(last, before) ? 'at rest' : last
    }
    await eventually(atRest).toBe('at rest')
    this.seen = last
    return this.#withUnsent(last)
  }

  async #actual() {
    const [, subject] = await this.call('read')
    return this.wrapped ? subject : this.#withUnsent(subject)
  }

  async compare() {
    const expected = await this.#expected()
    await eventually(() => this.#actual()).toEqual(expected)
    if (!this.outcomes.length) return
    const [reference, subject] = this.outcomes.splice(0)
    expect(subject, 'how the call ended').toEqual(reference)
  }
}
