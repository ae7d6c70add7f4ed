// What the shim relies on in TanStack DB, and what it must leave as it is. Every test runs on both versions.
import { eventually, expect, openPair, test } from './harness/fixtures.js'
import { eggs, milk, pending, rice, SOURCES } from './harness/rows.js'

test('a handed-off transaction is persisting, but no longer holds its collection back', async ({ server, open }) => {
  server.put('todos', milk)
  const tab = await open({ source: 'sync' })
  const gate = server.hold('PATCH')
  const sameTick = await tab.evaluate(async () => {
    const transaction = todos.update('a', (draft) => {
      draft.title = 'Tea'
    })
    app.track(transaction)
    await null
    return {
      state: transaction.state,
      rows: app.rows(),
      // `base` has only what came through sync.
      synced: todos.base.get('a').title,
    }
  })
  expect(sameTick).toEqual({ state: 'persisting', rows: [pending(milk, { title: 'Tea' })], synced: 'Tea' })
  server.put('todos', eggs)
  await tab.shows([pending(milk, { title: 'Tea' }), eggs])
  expect(await tab.state(0)).toBe('persisting')
  const tracked = () => [...todos._state.transactions.values()].filter(({ state }) => state === 'persisting').length
  expect(await tab.evaluate(tracked)).toBe(0)

  gate.release()
  expect(await tab.outcome(0)).toBe('delivered')
  expect(await tab.state(0)).toBe('completed')
})

test('a refusal takes back its own fields from among many waiting writes', async ({ server, open }) => {
  server.put('todos', milk)
  const tab = await open()
  const [first, rest] = [server.hold('PATCH'), server.hold('PATCH')]
  const refused = await tab.update('a', { title: 'Tea' })
  await first.arrived
  await tab.evaluate(() => Promise.all(Array.from({ length: 500 }, (_, count) => app.update('a', { count }))))
  first.release({ status: 422 })
  expect(await tab.outcome(refused)).toMatchObject({ code: 'rejected' })
  expect(await tab.rows()).toEqual([pending(milk, { count: 499 })])
  rest.release()
  await tab.flush()
  const states = () => [...new Set(app.transactions.slice(1).map(({ state }) => state))]
  await eventually(() => tab.evaluate(states)).toEqual(['completed'])
})

for (const source of SOURCES) {
  test(`virtual props tell the truth in every tab, in live queries and after a reload (${source})`, async ({
    server,
    open,
    setOffline,
    tanstack,
  }) => {
    server.put('todos', milk, eggs)
    const setup = async (source) => {
      await app.start({ source })
      globalThis.live = app.db.createLiveQueryCollection((query) => query.from({ todos }))
      live.subscribeChanges(() => {})
      await live.preload()
    }
    const props = (tab) =>
      tab.evaluate(() =>
        [todos, live].map((rows) =>
          ['a', 'b', 'c'].map((key) =>
            ['$hasPendingWrites', '$origin', '$synced'].map((name) => rows.get(key)?.[name]),
          ),
        ),
      )
    const local = [true, 'local', tanstack === 0 ? false : undefined]
    const remote = [false, 'remote', tanstack === 0 ? true : undefined]
    const [one, two] = await openPair(open, setup, source)
    await setOffline(true)
    await one.update('a', { done: true })
    await one.insert(rice)
    const unsent = Array(2).fill([local, remote, local])
    expect(await props(one)).toEqual(unsent)
    await eventually(() => props(two)).toEqual(unsent)
    await two.restart()
    expect(await props(two)).toEqual(unsent)

    await setOffline(false)
    for (const tab of [one, two]) await eventually(() => props(tab)).toEqual(Array(2).fill([remote, remote, remote]))
    expect(server.rows()).toEqual([{ ...milk, done: true }, eggs, rice])
  })

  test(`a collection that is garbage-collected keeps its writes (${source})`, async ({ server, open }) => {
    server.put('todos', milk)
    const tab = await open(async (source) => {
      await app.start({ collections: [] })
      await app.collection('todos', { source: { ...app.sources[source]('todos'), gcTime: 1 } }).preload()
    }, source)
    const [edit, insert] = [server.hold('PATCH'), server.hold('POST')]
    const writes = [await tab.update('a', { done: true }), await tab.insert(eggs)]
    await tab.evaluate(() => app.subscriptions.todos.unsubscribe())
    await eventually(() => tab.evaluate(() => todos.status)).toBe('cleaned-up')

    edit.release()
    expect(await tab.outcome(writes[0])).toBe('delivered')
    await tab.evaluate(() => {
      todos.subscribeChanges(() => {})
    })
    await tab.shows([{ ...milk, done: true }, pending(eggs)])
    insert.release()
    expect(await tab.outcome(writes[1])).toBe('delivered')
    await tab.shows([{ ...milk, done: true }, eggs])
  })
}

test('a write with optimistic: false shows only once it is delivered', async ({ server, open }) => {
  const tab = await open()
  const gate = server.hold('POST')
  const write = await tab.evaluate((row) => app.save(todos.insert(row, { optimistic: false })), milk)
  await gate.arrived
  expect(await tab.rows()).toEqual([])
  gate.release()
  await tab.outcome(write)
  expect(await tab.history('a')).toEqual([milk])
})

test('a write to a collection that nothing has read yet is saved and sent', async ({ server, open }) => {
  server.put('todos', milk)
  const tab = await open(async () => {
    await app.start({ collections: [] })
    app.collection('todos', { watch: false })
  })
  expect(await tab.outcome(await tab.insert(eggs))).toBe('delivered')
  await tab.shows([milk, eggs])
})

test('a subscriber may write while it is told of a change', async ({ server, open }) => {
  server.put('todos', milk)
  const tab = await open({ source: 'sync' })
  await tab.evaluate(() => {
    todos.subscribeChanges((changes) => {
      for (const { type, key } of changes) if (type === 'insert') app.update(key, { seen: true })
    })
  })
  server.put('todos', eggs)
  await eventually(() => server.rows()).toEqual([milk, { ...eggs, seen: true }])
  await tab.insert(rice)
  const rows = [milk, { ...eggs, seen: true }, { ...rice, seen: true }]
  await tab.shows(rows)
  expect(server.rows()).toEqual(rows)
  expect((await tab.history('b')).slice(-2)).toEqual([pending(rows[1]), rows[1]])
})

test("a query collection's utils stay live", async ({ server, open }) => {
  server.put('todos', milk, eggs)
  const tab = await open()
  await tab.evaluate((row) => {
    todos.utils.writeInsert(row)
    todos.utils.writeUpdate({ id: 'a', done: true })
    todos.utils.writeDelete('b')
  }, rice)
  await tab.shows([{ ...milk, done: true }, rice])
  await tab.refetch()
  await tab.shows([milk, eggs])
  expect(server.writes).toEqual([])

  const isFetching = () => tab.evaluate(() => todos.utils.isFetching)
  expect(await isFetching()).toBe(false)
  const list = server.hold('GET')
  const refetched = tab.refetch()
  await list.arrived
  expect(await isFetching()).toBe(true)
  list.release({ status: 500 })
  await refetched
  expect([await tab.rows(), await tab.evaluate(() => todos.status)]).toEqual([[milk, eggs], 'ready'])
})
