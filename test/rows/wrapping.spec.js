// What can be wrapped, and rows that the page came with.
import { eggs, milk, rice } from '../e2e/harness/rows.js'
import { ALWAYS, eventually, expect, test, WRAPPED_ONLY } from './support/fixtures.js'

const prepare = ({ wrapped }) => single.prepare(wrapped)

const HEAD_STARTS = [
  ['hydrated row', { hydrated: [milk, eggs] }],
  ["row of a query's initialData", { options: { initialData: [milk, eggs] } }],
  // Plain TanStack DB keeps this row, since no query owns it.
  ["row of a DbClient's initialData", { initialData: [milk, eggs] }, WRAPPED_ONLY],
]

for (const [name, setup, details = {}] of HEAD_STARTS) {
  test(`a ${name} goes when the server does not list it`, details, async ({ server, start }) => {
    server.put('todos', milk, rice)
    const tab = await start(setup)
    await eventually(tab.list).toContainEqual(rice)
    await eventually(tab.list).toEqual([milk, rice])
  })
}

test('a hydrated row goes when its delete is delivered', WRAPPED_ONLY, async ({ server, start }) => {
  server.put('todos', milk)
  const list = server.hold('GET /api/todos')
  const tab = await start({ hydrated: [milk, eggs] })
  await tab.lists([milk, eggs])
  expect(await tab.outcome(await tab.delete(eggs.id))).toBe('delivered')
  server.put('todos', rice)
  list.release()
  await eventually(tab.list).toContainEqual(rice)
  await eventually(tab.list).toEqual([milk, rice])
})

test('an unsent delete hides a hydrated row after a reload', WRAPPED_ONLY, async ({ server, start }) => {
  server.put('todos', milk, eggs)
  server.hold('DELETE', ALWAYS)
  const tab = await start({ hydrated: [milk, eggs] })
  await tab.lists([milk, eggs])
  await tab.delete(eggs.id)
  server.put('todos', rice)
  await tab.restart()
  await eventually(tab.list).toContainEqual(rice)
  await eventually(tab.list).toEqual([milk, rice])
})

test('a localStorage collection shows its rows', async ({ open, start }) => {
  await open(async (row) => {
    const earlier = app.db.createCollection(single.sourceOptions({ source: 'local' }))
    await earlier.insert(row).when('settled')
  }, milk)
  const tab = await start({ source: 'local' })
  await eventually(tab.view).toMatchObject({ status: 'ready', rows: [milk] })
})

test('one descriptor serves two DbClients', async ({ server, start }) => {
  server.put('todos', milk)
  const tab = await start({}, prepare)
  const results = await tab.evaluate(async () => {
    const descriptor = app.db.collectionOptions(single.withHandlers(single.sourceOptions({})))
    const read = async () => {
      const collection = new app.db.DbClient().collection(descriptor)
      return (await collection.toArrayWhenReady()).map(app.plain)
    }
    return [await read().catch(String), await read().catch(String)]
  })
  expect(results).toEqual([[milk], [milk]])
})

test("a query source's own onUpdate is refused by name", WRAPPED_ONLY, async ({ start }) => {
  const tab = await start({}, prepare)
  const result = await tab.evaluate(() => {
    const source = single.sourceOptions({ options: { onUpdate: async () => {} } })
    try {
      outbox.collectionOptions(source, { onInsert: app.rest('todos').onInsert })
      return { accepted: true }
    } catch (error) {
      return app.describe(error)
    }
  })
  expect(result).toMatchObject({ code: 'invalid', message: expect.stringContaining('onUpdate') })
})

for (const [name, argument, rows] of [
  ['writeUpdate', { id: eggs.id, done: true }, [milk, { ...eggs, done: true }]],
  ['writeUpsert', { id: eggs.id, done: true }, [milk, { ...eggs, done: true }]],
  ['writeDelete', eggs.id, [milk]],
]) {
  test(`utils.${name} works on a row that has just been delivered`, async ({ server, start }) => {
    server.put('todos', milk)
    const tab = await start()
    await tab.lists([milk])
    expect(await tab.outcome(await tab.insert(eggs))).toBe('delivered')
    await tab.evaluate(([name, argument]) => todos.utils[name](argument), [name, argument])
    await tab.lists(rows)
  })
}
