import { bodies, retry } from '../e2e/flows/support.js'
import { eventually, expect, ONE_VERSION, openPair, test } from '../e2e/harness/fixtures.js'

async function withMoney({ knowsMoney = true } = {}) {
  class Money {
    #text
    currency = 'EUR'
    constructor(text) {
      if (!/^\d/.test(text)) throw new RangeError('Not an amount')
      this.#text = text
    }
    toString() {
      return this.#text
    }
  }
  const type = { is: (value) => value instanceof Money, encode: String, decode: (text) => new Money(text) }
  const parse = (row) => ({ ...row, due: Temporal.PlainDate.from(row.due), price: new Money(row.price) })
  const spell = (value) => {
    if (value instanceof Money || value instanceof Temporal.PlainDate) return `${value.constructor.name} ${value}`
    if (typeof value !== 'object') return value
    return Object.fromEntries(
      [...(value instanceof Map ? value : Object.entries(value))].map(([name, item]) => [name, spell(item)]),
    )
  }
  Object.assign(globalThis, { Money, spelled: () => app.rows().map(spell) })
  await app.start({ collections: [], types: knowsMoney ? { Money: type } : {}, onError() {} })
  const queryFn = async () => (await app.getJson('/api/todos')).map(parse)
  await app.collection('todos', { options: { queryFn } }).preload()
}

const shows = (tab, rows) => eventually(() => tab.evaluate(() => spelled())).toEqual(rows)

test("Temporal and the app's classes come back, in rows and in writes", async ({ server, open, setOffline }) => {
  server.put('todos', { id: 'a', due: '2030-01-01', price: '1.10' })
  const [leader, tab] = await openPair(open, withMoney)
  await eventually(() => tab.evaluate(async () => JSON.stringify(await app.dump()))).toContain('2030-01-01')
  await setOffline(true)
  await tab.restart()
  await shows(tab, [{ id: 'a', due: 'PlainDate 2030-01-01', price: 'Money 1.10' }])

  await tab.evaluate(async () => {
    const due = todos.get('a').due.add({ days: 1 })
    await app.update('a', { due, price: new Money('2.20'), costs: { tax: new Money('0.10'), note: 'Old' } })
    await app.save(todos.update('a', (draft) => void Object.assign(draft.costs, { note: 'New' })))
    await app.update('a', { byDay: new Map([['monday', new Money('3')]]) })
  })
  const edited = {
    id: 'a',
    due: 'PlainDate 2030-01-02',
    price: 'Money 2.20',
    costs: { tax: 'Money 0.10', note: 'New' },
    byDay: { monday: 'Money 3' },
  }
  await shows(leader, [{ ...edited, pending: true }])
  await tab.restart()
  await shows(tab, [{ ...edited, pending: true }])
  await setOffline(false)
  await tab.flush()
  expect(bodies(server.writes)).toEqual([
    { due: '2030-01-02', price: '2.20', costs: { tax: '0.10', note: 'New' }, byDay: { monday: '3' } },
  ])
  await eventually(() => tab.evaluate(() => spelled())).toMatchObject([{ due: edited.due, price: edited.price }])
})

test('a page that lacks a type loses no write that holds one', ONE_VERSION, async ({ server, open, setOffline }) => {
  const tab = await open(withMoney)
  await setOffline(true)
  await tab.evaluate(() => app.insert({ id: 'a', due: Temporal.PlainDate.from('2030-01-01'), price: new Money('5') }))
  await tab.restart(withMoney, { knowsMoney: false })
  await setOffline(false)
  await tab.reaches({ failed: 1 })
  const [{ id, error }] = await tab.entries()
  expect(error.message).toContain('A stored Money could not be decoded')

  await tab.restart(withMoney, {})
  await retry(tab, { id })
  await tab.flush()
  expect(bodies(server.writes)).toEqual([{ id: 'a', due: '2030-01-01', price: '5' }])
})

test('what would not come back is refused by name', ONE_VERSION, async ({ server, open }) => {
  server.put('todos', { id: 'a', due: '2030-01-01', price: '1.10' })
  const tab = await open(withMoney)
  const refusals = await tab.evaluate(() => {
    const broken = Object.assign(new Money('1'), { toString: () => 'free' })
    const writes = [
      todos.insert({ id: 'b', price: broken }),
      todos.update('a', (draft) => void Object.assign(draft.price, { currency: 'USD' })),
    ]
    return Promise.all(writes.map((write) => app.outcome(app.track(write))))
  })
  expect(refusals.map(({ message }) => message)).toEqual([
    'row.price is a Money that could not be decoded: RangeError: Not an amount.',
    'changes.price is an instance that was changed in place. Assign a new one.',
  ])
  await expect(tab.evaluate(() => app.start({ types: { Money: {} } }))).rejects.toThrow('needs "types"')
})
