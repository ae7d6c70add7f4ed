// Electric's client, with a backend that answers each write with its txid.
import { eggs, milk } from '../e2e/harness/rows.js'
import { eventually, expect, test, WRAPPED_ONLY } from './support/fixtures.js'
import { Shape } from './support/shapes.js'
import { sizeAtRest } from './support/store.js'

const ELECTRIC = { source: 'electric' }

test("the server's own value outlasts a reply that the stream was ahead of", async ({ server, start, wrapped }) => {
  const shape = new Shape(server, 'todos')
  server.put('todos', milk)
  const tab = await start(ELECTRIC)
  await tab.lists([milk])
  const reply = server.hold('PATCH')
  const write = await tab.update('a', { title: 'eggs' })
  await reply.arrived
  server.put('todos', { id: 'a', title: 'EGGS' })
  const { txid } = shape
  // The stream keeps its order. Plain TanStack DB shows none of it until the reply comes.
  server.put('todos', eggs)
  if (wrapped) await eventually(tab.list).toContainEqual(eggs)
  reply.release({ body: { txid } })
  expect(await tab.outcome(write)).toBe('delivered')
  await eventually(tab.list).toEqual(server.rows())
  await tab.restart()
  await eventually(tab.list).toEqual(server.rows())
})

test('a temp-id insert that the stream numbers is one row', async ({ server, start, wrapped }) => {
  const shape = new Shape(server, 'todos', { idType: 'int4' })
  server.put('todos', { id: 1, title: 'Milk' })
  server.route('POST', ({ body }) => {
    server.put('todos', { ...body, id: 42 })
    return { body: { txid: shape.txid } }
  })
  const tab = await start(ELECTRIC)
  await tab.lists(server.rows())
  const id = wrapped ? await tab.evaluate(() => outbox.tempId()) : 'temp'
  expect(await tab.outcome(await tab.insert({ id, title: 'Tea' }))).toBe('delivered')
  await eventually(tab.list).toContainEqual({ id: 42, title: 'Tea' })
  await eventually(tab.list).toEqual(server.rows())
  await tab.restart()
  await eventually(tab.list).toEqual(server.rows())
})

test('a subset is asked for again after must-refetch', async ({ server, start }) => {
  const shape = new Shape(server, 'todos')
  server.put('todos', { ...milk, list: 'home' })
  const tab = await start({ ...ELECTRIC, options: { syncMode: 'on-demand' }, view: { list: 'home' } })
  await tab.lists(server.rows())
  // In one turn, so that the old stream never carries the new row.
  shape.expire()
  server.put('todos', { ...eggs, list: 'home' })
  await eventually(() => server.requests.map(({ status }) => status)).toContain(409)
  await eventually(tab.list).toEqual(server.rows())
})

test(
  "an action's temp row gives way to the real one after a compaction and a reload",
  WRAPPED_ONLY,
  async ({ server, start }) => {
    new Shape(server, 'todos')
    server.put('todos', milk)
    server.route('POST /api/jobs', () => ({ status: 202 }))
    const tab = await start(ELECTRIC)
    await tab.lists([milk])
    await tab.evaluate(async () => {
      const add = outbox.createOfflineAction({
        name: 'add',
        onMutate: ({ title }) => todos.insert({ id: outbox.tempId(), title }),
        mutationFn: (payload, { request }) => request('POST', '/api/jobs', payload),
      })
      await add({ title: 'Tea' }).when('settled')
      // Enough garbage for a compaction.
      const notes = app.collection('notes', { source: 'manual', handlers: { onInsert() {}, onDelete() {} } })
      const ids = Array.from({ length: 200 }, (_, at) => `note-${at}`)
      await notes.insert(ids.map((id) => ({ id }))).when('settled')
      await notes.delete(ids).when('settled')
    })
    await sizeAtRest(tab)
    await tab.restart()
    await eventually(tab.list).toContainEqual(milk)
    server.put('todos', { id: 't', title: 'Tea' })
    await eventually(tab.list).toContainEqual({ id: 't', title: 'Tea' })
    await eventually(tab.list).toEqual(server.rows())
  },
)
