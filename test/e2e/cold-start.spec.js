import { eventually, expect, ONE_VERSION, test } from './harness/fixtures.js'
import { compact, untilStored } from './harness/log.js'
import { eggs, milk, pending, rice, SOURCES } from './harness/rows.js'

const collectionStatus = (tab) => tab.evaluate(() => todos.status)
const added = { id: 'd', title: 'From another device' }

for (const source of SOURCES) {
  for (const outage of ['offline', 'unreachable']) {
    test(`an app that starts ${outage} has its rows, takes writes and catches up (${source})`, async ({
      server,
      open,
      setOffline,
    }) => {
      const cutOff = outage === 'offline' ? setOffline : (down) => server.setDown(down)
      server.put('todos', milk, eggs)
      const tab = await open({ source })
      await untilStored(tab, 'Eggs')
      await cutOff(true)
      await tab.update('a', { done: true })

      await tab.restart()
      expect(await tab.rows()).toEqual([pending(milk, { done: true }), eggs])
      await tab.insert(rice)
      await tab.update('b', { done: true })
      await tab.reaches({ ready: true, blocked: outage, failed: 0 })
      expect(await collectionStatus(tab)).toBe('ready')
      expect(await tab.history('a')).toEqual([pending(milk, { done: true })])

      server.put('todos', added)
      await cutOff(false)
      await tab.shows([{ ...milk, done: true }, { ...eggs, done: true }, rice, added])
      expect(server.rows()).toEqual(await tab.rows())
    })
  }

  test(`a failed first fetch with nothing stored leaves the collection usable (${source})`, async ({
    server,
    open,
  }) => {
    server.put('todos', milk)
    const recover = server.refuse('GET /api/todos', { status: 500, times: 1000 })
    const tab = await open({ source })
    expect(await collectionStatus(tab)).toBe('ready')
    expect(await tab.outcome(await tab.insert(eggs))).toBe('delivered')
    expect(await tab.rows()).toEqual([eggs])
    recover()
    await tab.shows([milk, eggs])
    expect(await tab.history('b')).toEqual([pending(eggs), eggs])
  })
}

test('stored rows and writes are on screen at `ready`, while the fetch hangs', async ({ server, open }) => {
  server.put('todos', milk, eggs)
  const tab = await open()
  await tab.outcome(await tab.insert(rice))
  server.refuse('DELETE', { status: 503, times: 1000 })
  await tab.delete('b')
  await untilStored(tab, 'Milk')
  server.hold('GET /api/todos')
  await tab.restart({ wait: false })
  expect(await tab.evaluate(() => outbox.ready.then(() => [todos.status, app.rows()]))).toEqual(['ready', [milk, rice]])
  expect(await tab.history('b')).toEqual([])
})

test('a collection that is made after `ready` starts from the Replica', ONE_VERSION, async ({ server, open }) => {
  server.put('todos', milk)
  const tab = await open()
  await untilStored(tab, 'Milk')
  server.setDown(true)
  await tab.restart({ collections: [] })
  await tab.evaluate(() => app.collection('todos', { watch: false }).preload())
  await tab.update('a', { done: true })
  expect(await tab.rows()).toEqual([pending(milk, { done: true })])
})

test('thousands of rows come back from a snapshot', ONE_VERSION, async ({ server, open }) => {
  const rows = (count) => Array.from({ length: count }, (_, at) => ({ id: `row-${at}` }))
  server.put('todos', ...rows(2500))
  const tab = await open()
  await untilStored(tab, 'row-2499')
  for (const { id } of rows(1000)) server.remove('todos', id)
  await tab.refetch()
  await eventually(() => tab.evaluate(() => todos.size)).toBe(1500)
  await compact(tab)
  server.setDown(true)
  await tab.restart()
  expect(await tab.evaluate(() => JSON.stringify(app.rows()))).toBe(JSON.stringify(server.rows()))
})

test('a direct write to a query that could not fetch is no full list', async ({ server, open }) => {
  server.put('todos', milk)
  const tab = await open()
  await untilStored(tab, 'Milk')
  server.setDown(true)
  await tab.restart()
  for (const row of [eggs, rice]) await tab.evaluate((pushed) => todos.utils.writeUpsert(pushed), row)
  await tab.shows([milk, eggs, rice])
  expect(await tab.history('a')).toEqual([milk])
})
