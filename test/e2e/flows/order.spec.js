import { setTimeout } from 'node:timers/promises'
import { expect, ONE_VERSION, test } from '../harness/fixtures.js'
import {
  ANY_STORE,
  act,
  bodies,
  entriesReach,
  LISTS,
  lines,
  linkTodosToLists,
  overtake,
  refused,
  retry,
} from './support.js'

test.beforeEach(({ server }) => linkTodosToLists(server))

test('children wait for a parent from another tab, while unrelated rows go', ANY_STORE, async ({ server, open }) => {
  const [first, second] = [await open(LISTS), await open(LISTS)]
  const held = server.hold('POST /api/lists')
  await first.insert({ id: 'shop' }, 'lists')
  await second.shows([{ id: 'shop', pending: true }], 'lists')
  await second.insert({ id: 'milk', listId: 'shop' })
  await second.insert({ id: 'tea', alsoIn: ['shop'] })
  await overtake(second)
  const [parent, ...children] = await entriesReach(first, [{ status: 'in-flight' }, { key: 'milk' }, { key: 'tea' }])
  for (const child of children) expect(child).toMatchObject({ status: 'pending', waitingFor: [parent.id] })
  held.release()
  await second.flush()
  expect(refused(server)).toEqual([])
  expect(server.rows().map(({ id }) => id)).toEqual(['bystander', 'milk', 'tea'])
})

test(
  "a parent's delete waits for each child's delete, and for a child that moves away",
  ANY_STORE,
  async ({ server, open }) => {
    server.put('lists', { id: 'old' }, { id: 'new' })
    server.put('todos', ...['a', 'b', 'c'].map((id) => ({ id, listId: 'old' })))
    const [first, second] = [await open(LISTS), await open(LISTS)]
    const [deleted, moved] = [server.hold('DELETE /api/todos/a'), server.hold('PATCH /api/todos/b')]
    await first.delete('a')
    await first.update('b', { listId: 'new' })
    await first.delete('c')
    await second.delete('old', 'lists')
    for (const [at, held] of [deleted, moved].entries()) {
      await overtake(second, `x${at}`)
      expect(server.received('DELETE /api/lists')).toEqual([])
      held.release()
    }
    await second.flush()
    expect(refused(server)).toEqual([])
    expect(server.rows('lists')).toEqual([{ id: 'new' }])
    expect(server.rows()[0]).toEqual({ id: 'b', listId: 'new' })
  },
)

test('a Fold stops rather than jump a parent, even where two rows name each other', async ({
  server,
  open,
  setOffline,
}) => {
  server.foreignKeys.lists = { pinned: 'todos' }
  const tab = await open(LISTS)
  await setOffline(true)
  await tab.insert({ id: 'shop' }, 'lists')
  await tab.insert({ id: 'milk', listId: 'shop' })
  await tab.update('shop', { pinned: 'milk' }, 'lists')
  await tab.restart()
  await setOffline(false)
  await tab.flush()
  expect(bodies(server.writes)).toEqual([{ id: 'shop' }, { id: 'milk', listId: 'shop' }, { pinned: 'milk' }])
  expect(refused(server)).toEqual([])
})

test(
  'a chain of rows in one collection goes from its root, and is deleted from its leaf',
  ONE_VERSION,
  async ({ server, open }) => {
    server.foreignKeys = { todos: { parent: 'todos' } }
    const tab = await open()
    const ids = Array.from({ length: 30 }, (_, at) => at + 1)
    expect(await tab.outcome(await tab.insert(ids.map((id) => ({ id, parent: id - 1 || null }))))).toBe('delivered')
    expect(server.rows()).toHaveLength(30)
    expect(await tab.outcome(await tab.delete(ids.toReversed()))).toBe('delivered')
    expect(server.rows()).toEqual([])
  },
)

test('ordered sends a whole collection one write at a time', ONE_VERSION, async ({ server, open }) => {
  const tab = await open(async () => {
    await app.start()
    await app.collection('steps', { handlers: { ordered: true } }).preload()
  })
  const held = server.hold('POST /api/steps')
  for (const id of ['c', 'a', 'b']) await tab.insert({ id }, 'steps')
  await tab.update('c', { done: true }, 'steps')
  await overtake(tab)
  expect(server.received(/(POST|PATCH) \/api\/steps/)).toHaveLength(1)
  held.release()
  await tab.flush()
  const sent = server.writes.filter(({ path }) => path.includes('steps'))
  expect(bodies(sent)).toEqual([{ id: 'c' }, { id: 'a' }, { id: 'b' }, { done: true }])
})

test(
  'fold: false sends every write, even an insert that is deleted again',
  ONE_VERSION,
  async ({ server, open, setOffline }) => {
    const tab = await open({ handlers: { fold: false } })
    await setOffline(true)
    await tab.insert({ id: 'a', count: 0 })
    await tab.update('a', { count: 1 })
    await tab.update('a', { count: 2 })
    await tab.delete('a')
    await setOffline(false)
    await tab.flush()
    expect(bodies(server.writes)).toEqual([{ id: 'a', count: 0 }, { count: 1 }, { count: 2 }, undefined])
    expect(lines(server.writes).at(-1)).toBe('DELETE /api/todos/a')
  },
)

test('a later write to a row does not pass one that is cooling down', ONE_VERSION, async ({ server, open }) => {
  server.put('todos', { id: 'a' })
  const tab = await open()
  const mend = server.refuse('PATCH', { status: 503, times: Number.POSITIVE_INFINITY })
  await tab.update('a', { title: 'First' })
  await tab.reaches({ blocked: 'unreachable' })
  await tab.update('a', { title: 'Second' })
  await overtake(tab)
  mend()
  await tab.flush()
  const accepted = server.received('PATCH').filter(({ status }) => status === 200)
  expect(bodies(accepted)).toEqual([{ title: 'First' }, { title: 'Second' }])
})

test("a child waits for its parent even if its own key is the same as the parent's", async ({ server, open }) => {
  const tab = await open(LISTS)
  const held = server.hold('POST /api/lists')
  await tab.insert({ id: 'same' }, 'lists')
  await tab.insert({ id: 'same', listId: 'same' })
  await overtake(tab)
  const [parent, child] = await entriesReach(tab, [{ status: 'in-flight' }, { collection: 'todos' }])
  expect(child).toMatchObject({ status: 'pending', waitingFor: [parent.id] })
  held.release()
  await tab.flush()
  expect(refused(server)).toEqual([])
})

/** Holds each write for longer than the next, so that any two that leave together arrive the wrong way round. */
function reverseArrivals(server) {
  let delay = 200
  server.intercept(/^(?!GET)/, async (_, apply) => {
    delay = Math.max(delay - 25, 0)
    await setTimeout(delay)
    return apply()
  })
}

test('temp-id inserts arrive in order', ANY_STORE, async ({ server, open }) => {
  server.serverIds = ['todos']
  reverseArrivals(server)
  const tab = await open()
  const numbers = [1, 2, 3, 4, 5, 6, 7, 8]
  await tab.evaluate((all) => Promise.all(all.map((n) => app.insert({ id: outbox.tempId(), n }))), numbers)
  await tab.flush()
  expect(server.rows().map(({ n }) => n)).toEqual(numbers)
})

test('ordered: false sends temp-id inserts in parallel', ONE_VERSION, async ({ server, open }) => {
  const tab = await open({ handlers: { ordered: false } })
  await Promise.all([server.hold('POST').arrived, tab.insert({ id: 'temp_1' })])
  expect(await tab.outcome(await tab.insert({ id: 'temp_2' }))).toBe('delivered')
})

for (const [where, fields] of Object.entries({
  'an object in an array': () => ({ lines: [{ productId: 'tea' }] }),
  "a field's name": () => ({ amounts: { tea: 2 } }),
  'a Map in a Set': () => ({ bundles: new Set([new Map([['first', 'tea']])]) }),
})) {
  test(`a write waits for the insert of a key in ${where}`, ONE_VERSION, async ({ server, open }) => {
    const tab = await open(LISTS)
    const product = server.hold('POST /api/lists')
    await tab.insert({ id: 'tea' }, 'lists')
    const order = await tab.evaluate(`app.insert({ id: 'order', ...(${fields})() })`)
    await overtake(tab)
    expect(server.rows()).toEqual([{ id: 'bystander' }])
    product.release()
    expect(await tab.outcome(order)).toBe('delivered')
  })
}

test('an insert that takes the unique name of a deleted row is not refused', ANY_STORE, async ({ server, open }) => {
  server.put('todos', { id: 'old', name: 'Tea' })
  const isTaken = ({ body }) => server.rows().some(({ name }) => name === body?.name)
  server.route(isTaken, () => ({ status: 409, body: { message: 'The name is taken' } }))
  const tab = await open()
  const slow = server.hold('DELETE')
  await tab.delete('old')
  const write = await tab.insert({ id: 'new', name: 'Tea' })
  await entriesReach(tab, [{ op: 'delete' }, { status: 'pending', reason: 'order', tries: 1, attempts: 0 }])
  slow.release()
  expect(await tab.outcome(write)).toBe('delivered')
  expect(server.rows()).toEqual([{ id: 'new', name: 'Tea' }])
  expect(await tab.history('new')).not.toContain(null)
})

test('the child of a refused parent with a client-made id follows its retry', ANY_STORE, async ({ server, open }) => {
  linkTodosToLists(server)
  const tab = await open(LISTS)
  const parent = server.hold('POST /api/lists')
  await tab.insert({ id: 'trip' }, 'lists')
  const child = await tab.insert({ id: 'a', listId: 'trip' })
  parent.release({ status: 422 })
  expect(await tab.outcome(child)).toMatchObject({ code: 'dependency' })
  await retry(tab, (await tab.entries())[0])
  await tab.flush()
  expect(lines(server.writes)).toEqual(['POST /api/lists', 'POST /api/lists', 'POST /api/todos'])
  expect(server.rows()).toEqual([{ id: 'a', listId: 'trip' }])
})

test('an action keeps its place among writes to rows that it does not show', async ({ server, open, setOffline }) => {
  server.put('todos', { id: 'milk', done: false })
  server.route('POST /api/complete', () => server.put('todos', ...server.rows().map((row) => ({ ...row, done: true }))))
  reverseArrivals(server)
  const tab = await open(async () => {
    await app.start()
    globalThis.completeAll = outbox.createOfflineAction({
      name: 'completeAll',
      onMutate: () => todos.update('milk', (todo) => void Object.assign(todo, { done: true })),
      mutationFn: (_, { request }) => request('POST', '/api/complete'),
    })
  })
  await setOffline(true)
  await tab.insert({ id: 'eggs', done: false })
  await act(tab, 'completeAll')
  await tab.insert({ id: 'bread', done: false })
  await setOffline(false)
  await tab.flush()
  await tab.shows([
    { id: 'bread', done: false },
    { id: 'eggs', done: true },
    { id: 'milk', done: true },
  ])
})

test('an action holds up the writes that mention a key in its payload, and no others', async ({ server, open }) => {
  server.put('lists', { id: 'trip' })
  server.route('POST /api/share', () => {})
  const tab = await open(async (options) => {
    await app.start(options)
    const mutationFn = (payload, { request }) => request('POST', '/api/share', payload)
    globalThis.share = outbox.createOfflineAction({ name: 'share', onMutate() {}, mutationFn })
  }, LISTS)
  const action = server.hold('POST /api/share')
  await act(tab, 'share', { what: 'trip', projectId: 'alps', note: '', state: 'open', count: 1 })
  await tab.insert([
    { id: 'a', listId: 'trip' },
    { id: 'b', project: 'alps' },
  ])
  expect(await tab.outcome(await tab.insert({ id: 'c', note: '', state: 'open', count: 1 }))).toBe('delivered')
  expect(await tab.entries()).toMatchObject([{ action: 'share' }, { reason: 'order' }, { reason: 'order' }])
  action.release()
  await tab.flush()
  expect(server.rows()).toHaveLength(3)
})
