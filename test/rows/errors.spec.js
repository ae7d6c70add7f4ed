// Errors of reads, across users and beside healthy subsets.
import { milk } from '../e2e/harness/rows.js'
import { ALWAYS, eventually, expect, test, WRAPPED_ONLY } from './support/fixtures.js'

const health = (tab) =>
  tab.evaluate(() => [todos.status, todos.health.failureReason ?? todos.health.error ?? null].map(String))

for (const status of [401, 403, 503]) {
  test(`a first fetch's ${status} is not the next user's`, WRAPPED_ONLY, async ({ server, start }) => {
    server.put('todos', milk)
    const recover = server.refuse('GET /api/todos', { status, ...ALWAYS })
    const tab = await start()
    await eventually(async () => (await health(tab))[1]).not.toBe('null')
    recover()
    await tab.evaluate(() => outbox.setUser('bob'))
    await tab.shows([milk])
    await eventually(() => health(tab)).toEqual(['ready', 'null'])
  })
}

test("a refetch's error is not the next user's", WRAPPED_ONLY, async ({ server, start }) => {
  server.put('todos', milk)
  const tab = await start()
  await tab.lists([milk])
  server.refuse('GET /api/todos', { status: 401 })
  await tab.refetch()
  await eventually(async () => (await health(tab))[1]).not.toBe('null')
  await tab.evaluate(() => outbox.setUser('bob'))
  await tab.shows([milk])
  expect(await health(tab)).toEqual(['ready', 'null'])
})

test('a refused subset does not keep a delivery over a healthy one', WRAPPED_ONLY, async ({ server, start }) => {
  server.put('todos', { ...milk, list: 'home' })
  server.route(
    ({ query }) => !!query.where?.includes('secret'),
    () => ({ status: 403 }),
  )
  const tab = await start({ source: 'onDemand', view: { list: 'home' } })
  await tab.lists(server.rows())
  await tab.evaluate(() => single.open({ list: 'secret' }))
  await eventually(() => server.requests.map(({ status }) => status)).toContain(403)
  await tab.outcome(await tab.update(milk.id, { title: 'Mine' }))
  server.put('todos', { ...milk, list: 'home', title: 'Theirs' })
  await tab.refetch()
  expect(await tab.list()).toEqual(server.rows())
})

test('a live query that starts after the Outbox has closed does not wait', WRAPPED_ONLY, async ({ start }) => {
  const tab = await start({ source: 'onDemand', view: { list: 'home' } })
  await eventually(async () => (await tab.view()).status).toBe('ready')
  await tab.evaluate(() => outbox.close())
  expect(await tab.evaluate(() => single.once({ list: 'work' }))).toEqual([])
})
