import { expect, ONE_VERSION, test } from '../harness/fixtures.js'
import { ANY_STORE, entriesReach, linkTodosToLists, serveBatches } from './support.js'

async function withBatches({ batchSize, collections } = {}) {
  await app.start({ collections: [] })
  for (const id of collections ?? ['todos']) {
    const onBatch = async (writes, { request }) => {
      const replies = await request('POST', `/api/batch/${id}`, writes)
      return replies?.map(({ status, body }) =>
        status < 400 ? body : Object.assign(new Error(body.message), { status }),
      )
    }
    await app.collection(id, { handlers: { onBatch, batchSize } }).preload()
  }
}

const rowsNamed = (count) => Array.from({ length: count }, (_, at) => ({ id: `row ${at}` }))

test.beforeEach(({ server }) => serveBatches(server))

test(
  'onBatch gets folded writes in one call, and only the refused one rolls back',
  ANY_STORE,
  async ({ server, open, setOffline }) => {
    server.put('todos', { id: 'a', count: 0 }, { id: 'b' }, { id: 'gone' })
    const tab = await open(withBatches)
    await setOffline(true)
    server.remove('todos', 'gone')
    const writes = [
      await tab.update('a', { count: 1 }),
      await tab.update('a', { count: 2 }),
      await tab.delete('b'),
      await tab.insert({ id: 'c' }),
    ]
    const doomed = await tab.update('gone', { count: 1 })
    await setOffline(false)
    for (const write of writes) expect(await tab.outcome(write)).toBe('delivered')
    expect(await tab.outcome(doomed)).toMatchObject({ code: 'rejected', cause: { status: 404 } })
    const id = expect.stringMatching(/^[\da-f-]{36}$/)
    expect(server.writes.map(({ body }) => body)).toEqual([
      [
        { id, op: 'update', key: 'a', changes: { count: 2 }, original: { id: 'a', count: 0 } },
        { id, op: 'delete', key: 'b', original: { id: 'b' } },
        { id, op: 'insert', key: 'c', row: { id: 'c' } },
        { id, op: 'update', key: 'gone', changes: { count: 1 }, original: { id: 'gone' } },
      ],
      // The handler may have sent it ahead of the others.
      [{ id, op: 'update', key: 'gone', changes: { count: 1 }, original: { id: 'gone' } }],
    ])
    await entriesReach(tab, [{ key: 'gone', status: 'failed' }])
    await tab.refetch()
    await tab.shows([{ id: 'a', count: 2 }, { id: 'c' }])
  },
)

for (const [batchSize, count, sizes] of [
  [undefined, 250, [50, 100, 100]],
  [4, 10, [2, 4, 4]],
]) {
  test(`${count} rows go in batches of ${batchSize ?? 100}`, ONE_VERSION, async ({ server, open }) => {
    const tab = await open(withBatches, { batchSize })
    expect(await tab.outcome(await tab.insert(rowsNamed(count)))).toBe('delivered')
    expect(server.writes.map(({ body }) => body.length).sort((a, b) => a - b)).toEqual(sizes)
    expect(server.rows()).toHaveLength(count)
  })
}

test('a batch whose reply is lost flies again as it was, after a reload too', ANY_STORE, async ({ server, open }) => {
  const tab = await open(withBatches)
  const held = server.hold('POST', { applied: true })
  await tab.insert(rowsNamed(3))
  const first = await held.arrived
  await tab.update('row 0', { done: true })
  await tab.restart()
  await tab.flush()
  expect(server.writes[1]).toMatchObject({ key: first.key, body: first.body, replayed: true })
  expect(await tab.status()).toMatchObject({ failed: 0 })
  expect(server.rows()).toEqual([{ id: 'row 0', done: true }, { id: 'row 1' }, { id: 'row 2' }])
})

test("parents' keys from one batch reach their children in the next", ONE_VERSION, async ({ server, open }) => {
  linkTodosToLists(server)
  server.serverIds = ['lists']
  const tab = await open(withBatches, { collections: ['lists', 'todos'] })
  await tab.evaluate(() => {
    for (const id of ['a', 'b', 'c']) {
      const listId = outbox.tempId()
      lists.insert({ id: listId, name: id })
      todos.insert({ id, listId })
    }
    return outbox.flush()
  })
  expect(server.rows()).toEqual(server.rows('lists').map(({ id, name }) => ({ id: name, listId: id })))
  expect(server.rows()).toHaveLength(3)
  expect(server.writes).toHaveLength(2)
})

test(
  'no result delivers every write, while a throw or a wrong count of results fails them all',
  ONE_VERSION,
  async ({ server, open }) => {
    const tab = await open(withBatches)
    server.refuse('POST')
    server.refuse('POST', { status: 200, body: [{ status: 204 }] })
    server.intercept('POST', (_, apply) => apply().then(() => ({ status: 204 })))
    expect(await tab.outcome(await tab.insert(rowsNamed(2)))).toMatchObject({ cause: { status: 422 } })
    expect(await tab.outcome(await tab.insert(rowsNamed(2)))).toMatchObject({
      message: expect.stringContaining('1 results for 2 writes'),
    })
    expect(await tab.outcome(await tab.insert(rowsNamed(2)))).toBe('delivered')
    expect(await tab.status()).toMatchObject({ failed: 4 })
    await tab.shows(rowsNamed(2))
  },
)
