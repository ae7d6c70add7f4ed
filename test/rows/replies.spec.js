// What a delivery leaves on screen.
import { eggs, milk } from '../e2e/harness/rows.js'
import { ALWAYS, eventually, expect, test, WRAPPED_ONLY } from './support/fixtures.js'

const tea = { id: 't', title: 'Tea' }

/** Applies the next write, and answers with `body`. */
function replyWith(server, method, body) {
  server.intercept(method, (_, apply) => apply().then(() => ({ body })), 1)
}

test('an insert keeps its fields when the reply has only the key', WRAPPED_ONLY, async ({ server, start }) => {
  server.put('todos', milk)
  const tab = await start()
  await tab.lists([milk])
  // A refetch would hide what the reply did.
  server.hold('GET /api/todos', ALWAYS)
  replyWith(server, 'POST', { id: tea.id })
  expect(await tab.outcome(await tab.insert(tea))).toBe('delivered')
  await eventually(tab.list).toEqual([milk, tea])
  server.setDown(true)
  await tab.restart()
  await eventually(tab.list).toContainEqual(tea)
})

test('an update keeps the fields that the reply lacks', WRAPPED_ONLY, async ({ server, start, untilStored }) => {
  server.put('todos', milk)
  const tab = await start()
  await tab.lists([milk])
  await untilStored({}, [milk])
  server.hold('GET /api/todos', ALWAYS)
  replyWith(server, 'PATCH', { id: 'a', updatedAt: 7 })
  expect(await tab.outcome(await tab.update('a', { done: true }))).toBe('delivered')
  const rows = [{ ...milk, done: true, updatedAt: 7 }]
  await eventually(tab.list).toEqual(rows)
  server.setDown(true)
  await tab.restart()
  await eventually(tab.list).toEqual(rows)
})

test('a Date that the query parsed stays a Date after an edit', async ({ server, start }) => {
  const due = new Date('2030-01-02T03:04:05Z')
  server.put('todos', { ...milk, due: due.toISOString() })
  const parsingDates = (setup) =>
    single.start({ ...setup, options: { parse: (row) => ({ ...row, due: new Date(row.due) }) } })
  const tab = await start({}, parsingDates)
  await tab.lists([{ ...milk, due }])
  expect(await tab.outcome(await tab.update('a', { title: 'Tea' }))).toBe('delivered')
  // Read once, so that no refetch has time to mend it.
  const rows = await tab.list()
  expect(rows).toEqual([{ id: 'a', title: 'Tea', due }])
})

test('a late reply does not bring back a row whose delete was pushed', WRAPPED_ONLY, async ({ server, start }) => {
  server.put('todos', { ...milk, version: 1 })
  const withVersions = (setup) => single.start({ ...setup, handlers: { rowVersion: (row) => row.version } })
  const tab = await start({ source: 'pushing' }, withVersions)
  await tab.lists(server.rows())
  const reply = server.hold('PATCH', { applied: true })
  const write = await tab.update('a', { title: 'Tea' })
  await reply.arrived
  server.remove('todos', 'a')
  // The stream keeps its order, so this row shows that the delete has come.
  server.put('todos', { ...eggs, version: 1 })
  await eventually(tab.list).toContainEqual({ ...eggs, version: 1 })
  reply.release({ body: { id: 'a', title: 'Tea', version: 2 } })
  expect(await tab.outcome(write)).toBe('delivered')
  await eventually(tab.list).toEqual(server.rows())
})

for (const fate of ['slow', 'lost']) {
  test(`a refetch does not double a temp-id insert whose reply is ${fate}`, WRAPPED_ONLY, async ({ server, start }) => {
    server.serverIds = ['todos']
    server.put('todos', milk)
    const tab = await start()
    await tab.lists([milk])
    if (fate === 'lost') server.lose('POST')
    const reply = server.hold('POST', { applied: true })
    const write = await tab.insert({ id: await tab.evaluate(() => outbox.tempId()), title: 'Tea' })
    await reply.arrived
    server.put('todos', eggs)
    await tab.refetch()
    await eventually(tab.list).toContainEqual(eggs)
    const titles = async () => (await tab.list()).map(({ title }) => title).sort()
    await eventually(titles).toEqual(['Eggs', 'Milk', 'Tea'])
    reply.release()
    expect(await tab.outcome(write)).toBe('delivered')
    await eventually(tab.list).toEqual(server.rows())
  })
}

test('an older list does not hide an insert when the clock steps back', WRAPPED_ONLY, async ({ server, start }) => {
  server.put('todos', milk)
  const list = server.hold('GET /api/todos', { applied: true })
  server.hold('GET /api/todos', ALWAYS)
  const tab = await start()
  await list.arrived
  await tab.evaluate(() => {
    // Stopped as well, so that a slow machine does not make up for the step.
    const earlier = Math.floor(performance.timeOrigin) - 2000
    globalThis.Date = class extends Date {
      static now = () => earlier

      constructor(...given) {
        super(...(given.length ? given : [earlier]))
      }
    }
  })
  expect(await tab.outcome(await tab.insert(tea))).toBe('delivered')
  list.release()
  await eventually(tab.list).toContainEqual(milk)
  await eventually(tab.list).toEqual([milk, tea])
})
