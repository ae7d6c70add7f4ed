import { expect, ONE_VERSION, openPair, test } from './harness/fixtures.js'
import { compact, readParts, untilStored } from './harness/log.js'
import { eggs, milk, rice, serveIncrementally } from './harness/rows.js'

const source = 'incremental'
const stamped = (row, _u) => ({ ...row, _u })
const first = [stamped(milk, 1), stamped(eggs, 2)]
const cursorsSent = (server) => server.received('GET').map(({ query }) => query.after)

test.beforeEach(({ server }) => {
  serveIncrementally(server)
  server.put('todos', ...first)
})

test('an incremental source resumes from the cursor that was stored with its rows', async ({ server, open }) => {
  const tab = await open({ source })
  server.put('todos', stamped(rice, 3))
  await tab.evaluate(() => todos.utils.pull())
  await untilStored(tab, 'Rice')
  const withCursor = (await readParts(tab)).filter(({ text }) => text.includes('{"after":3}'))
  expect(withCursor).toMatchObject([{ text: expect.stringContaining('Rice') }])

  await tab.goto('about:blank')
  const tea = { id: 'a', title: 'Tea', _u: 4 }
  server.put('todos', tea, { id: 'b', deleted: true, _u: 5 })
  await tab.restart()
  await tab.shows([tea, stamped(rice, 3)])
  expect(cursorsSent(server)).toEqual([undefined, '2', '3'])
})

test('a cursor outlasts a compaction, and a start with no server', ONE_VERSION, async ({ server, open }) => {
  const tab = await open({ source })
  await untilStored(tab, 'after')
  await compact(tab)
  server.setDown(true)
  await tab.restart()
  expect(await tab.rows()).toEqual(first)
  server.put('todos', stamped(rice, 3))
  server.setDown(false)
  await tab.shows(server.rows())
  expect(new Set(cursorsSent(server).slice(1))).toEqual(new Set(['2']))
})

test('a tab that dies before its commit is stored leaves the earlier cursor', ONE_VERSION, async ({ server, open }) => {
  const tab = await open({ source })
  await untilStored(tab, 'after')
  server.put('todos', stamped(rice, 3))
  await tab.evaluate(async () => {
    IDBTransaction.prototype.commit = IDBTransaction.prototype.abort
    await todos.utils.pull()
  })
  await tab.shows(server.rows())
  await tab.restart()
  await tab.shows(server.rows())
  expect(cursorsSent(server)).toEqual([undefined, '2', '2'])
})

test("a slow tab's older page does not hide a change behind the cursor", ONE_VERSION, async ({ server, open }) => {
  const [slow, quick] = await openPair(open, { source })
  server.put('todos', { id: 'a', title: 'Tea', _u: 3 })
  const late = server.hold('GET /api/todos', { applied: true })
  const pulled = slow.evaluate(() => todos.utils.pull())
  await late.arrived
  server.put('todos', { id: 'a', title: 'Coffee', _u: 4 })
  await quick.evaluate(() => todos.utils.pull())
  await untilStored(quick, 'Coffee')
  late.release()
  await pulled
  await untilStored(slow, 'Tea')
  await quick.restart()
  await quick.shows(server.rows())
})

for (const [event, run] of [
  ['a reset', (tab) => tab.evaluate(() => outbox.reset())],
  ['another user', (tab) => tab.evaluate(() => outbox.setUser('bob'))],
  ['a new version', (tab) => tab.restart({ source, version: 2 })],
]) {
  test(`${event} starts with no cursor`, ONE_VERSION, async ({ server, open }) => {
    const tab = await open({ source })
    await untilStored(tab, 'after')
    server.remove('todos', 'b')
    await run(tab)
    await tab.shows([first[0]])
    expect(cursorsSent(server)).toEqual([undefined, undefined])
  })
}

test("a row's sync metadata is stored with it", async ({ open }) => {
  const tab = await open({ source: 'manual' })
  await tab.evaluate((row) => {
    const { begin, write, commit, metadata } = app.feed
    begin()
    write({ type: 'insert', value: row, metadata: { etag: 'v1' } })
    metadata.collection.set('since', new Date(1000))
    commit()
  }, milk)
  await untilStored(tab, 'etag')
  await tab.restart()
  const restored = await tab.evaluate(() => [app.feed.metadata.row.get('a'), app.feed.metadata.collection.get('since')])
  expect(restored).toEqual([{ etag: 'v1' }, new Date(1000)])
})
