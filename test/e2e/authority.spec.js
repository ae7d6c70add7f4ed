import { eventually, expect, ONE_VERSION, openPair, test } from './harness/fixtures.js'
import { readLog, readParts, untilStored } from './harness/log.js'
import { eggs, milk, pending, rice, SOURCES } from './harness/rows.js'

const tea = { id: 'a', title: 'Tea' }

for (const source of SOURCES) {
  test(`a full list replaces the Replica in one commit, under the unsent writes (${source})`, async ({
    server,
    open,
  }) => {
    server.put('todos', milk, eggs)
    const tab = await open({ source })
    await untilStored(tab, 'Eggs')
    server.setDown(true)
    await tab.insert(rice)
    await tab.update('a', { done: true })
    await tab.restart()

    server.refuse(/^(POST|PATCH)/, { status: 503, times: 1000 })
    const added = { id: 'd', title: 'Added' }
    server.remove('todos', 'b')
    server.put('todos', tea, added)
    await tab.evaluate(() => {
      globalThis.batches = []
      todos.subscribeChanges((changes) => changes.length && batches.push(app.rows()), { includeInitialState: false })
    })
    server.setDown(false)
    const rows = [pending(tea, { done: true }), pending(rice), added]
    await tab.shows(rows)
    expect(await tab.evaluate(() => batches)).toEqual([rows])

    await untilStored(tab, 'Added')
    expect((await readParts(tab)).find(({ text }) => text.includes('Added')).text).toContain('Tea')
    server.setDown(true)
    await tab.restart()
    expect(await tab.rows()).toEqual(rows)
  })

  test(`an empty first list empties the Replica (${source})`, async ({ server, open }) => {
    server.put('todos', milk)
    const tab = await open({ source })
    await untilStored(tab, 'Milk')
    await tab.goto('about:blank')
    server.remove('todos', 'a')
    await tab.restart()
    await tab.shows([])
  })

  test(`an unchanged list stores nothing and tells no subscriber (${source})`, async ({ server, open }) => {
    server.put('todos', { ...milk, tags: ['cold'], shop: { name: 'Corner' } }, eggs)
    const tab = await open({ source })
    await tab.outcome(await tab.insert(rice))
    if (source === 'query') await tab.refetch()
    await eventually(async () => JSON.stringify(await readParts(tab))).toContain('Rice')
    await tab.restart()
    await eventually(() => server.received('GET')).toHaveLength(source === 'query' ? 3 : 2)
    await tab.reaches({ leader: true })
    const reads = server.received('GET').length
    const [log, changes] = [await readLog(tab), await tab.changes()]
    if (source === 'query') await tab.refetch()
    else {
      await tab.evaluate(() => {
        globalThis.listed = new Promise((resolve) => {
          globalThis.EventSource = class extends EventSource {
            constructor(url) {
              super(url)
              this.addEventListener('message', () => setTimeout(resolve))
            }
          }
        })
      })
      server.endStreams()
      await tab.evaluate(() => listed)
    }
    expect(server.received('GET')).toHaveLength(reads + 1)
    // Closing stores all that is on its way.
    await tab.evaluate(() => outbox.close())
    expect(await readLog(tab)).toEqual(log)
    expect(await tab.changes()).toEqual(changes)
  })
}

test('a tab shows what its own source said, and the next starts from the latest', { tag: '@any-store' }, async ({
  server,
  open,
}) => {
  server.put('todos', milk, eggs)
  const [one, two] = await openPair(open)
  server.remove('todos', 'b')
  server.put('todos', tea)
  await two.refetch()
  await two.outcome(await two.insert(rice))
  await one.shows([milk, eggs, rice])

  await two.evaluate(() => outbox.close())
  server.setDown(true)
  await two.restart()
  expect(await two.rows()).toEqual([tea, rice])
})

test("a source's first markReady ends a full list, however many commits it took", async ({ server, open }) => {
  server.put('todos', milk, eggs, rice)
  const tab = await open({ source: 'sync' })
  await untilStored(tab, 'Rice')
  await tab.restart(async () => {
    const sync = (params) => {
      globalThis.feed = params
    }
    await app.start({ source: { id: 'todos', getKey: (row) => row.id, sync: { sync } } })
  })
  for (const row of [tea, rice]) {
    await tab.evaluate((value) => {
      feed.begin()
      feed.write({ type: 'insert', value })
      feed.commit()
    }, row)
    expect(await tab.rows()).toEqual([tea, eggs, rice])
  }
  await tab.evaluate(() => feed.markReady())
  await tab.shows([tea, rice])
})

test("a source's partial update keeps the row's other fields", async ({ open }) => {
  const tab = await open({ source: 'manual' })
  await tab.evaluate((row) => {
    app.feed.list([row])
    app.feed.say([{ type: 'update', value: { id: 'a', done: true } }])
  }, milk)
  await untilStored(tab, 'done')
  await tab.restart()
  expect(await tab.rows()).toEqual([{ ...milk, done: true }])
})

test.describe('a list that was requested before a delivery does not undo it', () => {
  async function writeThree(tab) {
    const writes = [await tab.update('a', { title: 'Tea' }), await tab.delete('b'), await tab.insert(rice)]
    for (const write of writes) expect(await tab.outcome(write)).toBe('delivered')
  }

  /** The stale list alone has this row, so it shows when the list has been taken in. */
  const marker = { id: 'd', title: 'Marker' }

  async function expectNoneUndone(tab) {
    await tab.shows([tea, rice, marker])
    expect((await tab.history('a')).filter((row) => !row.pending)).toEqual([milk, tea])
    expect(await tab.history('b')).toEqual([eggs, null])
    expect(await tab.history('c')).not.toContain(null)
  }

  test('a refetch', async ({ server, open }) => {
    server.put('todos', milk, eggs)
    const tab = await open()
    server.put('todos', marker)
    const stale = server.hold('GET /api/todos', { applied: true })
    await tab.evaluate(() => void app.refetch())
    await stale.arrived
    await writeThree(tab)
    stale.release()
    await expectNoneUndone(tab)
  })

  test('the first fetch after a reload', async ({ server, open }) => {
    server.put('todos', milk, eggs)
    const tab = await open()
    await untilStored(tab, 'Eggs')
    server.put('todos', marker)
    const stale = server.hold('GET /api/todos', { applied: true })
    await tab.restart()
    await stale.arrived
    await writeThree(tab)
    stale.release()
    await expectNoneUndone(tab)
  })

  test('a refetch in a tab that has not heard of the delivery', async ({ server, open, dropDoorbells }) => {
    server.put('todos', milk, eggs)
    const [leader, follower] = await openPair(open)
    await dropDoorbells()
    server.put('todos', marker)
    const stale = server.hold('GET /api/todos', { applied: true })
    await follower.evaluate(() => void app.refetch())
    await stale.arrived
    await writeThree(leader)
    stale.release()
    await untilStored(follower, 'Marker')
    await leader.flush()
    await expectNoneUndone(follower)
  })

  test("a custom source's first list", async ({ server, open }) => {
    server.put('todos', milk, eggs)
    const tab = await open({ source: 'sync' })
    await untilStored(tab, 'Eggs')
    const connection = server.hold('GET /api/todos/stream')
    await tab.restart()
    await connection.arrived
    await writeThree(tab)
    const body = `data: ${JSON.stringify({ list: [milk, eggs, marker] })}\n\n`
    server.hold('GET /api/todos/stream')
    connection.release({ body, headers: { 'content-type': 'text/event-stream' } })
    await expectNoneUndone(tab)
  })

  test('but a list that was requested after it does', async ({ server, open }) => {
    server.put('todos', milk, eggs)
    const tab = await open()
    await writeThree(tab)
    server.put('todos', milk, eggs)
    server.remove('todos', 'c')
    await tab.refetch()
    await tab.shows([milk, eggs])
  })
})

test.describe('rowVersion', () => {
  const start = (source) => app.start({ source, handlers: { rowVersion: (row) => row._u } })
  const at = (_u) => ({ id: 'a', title: `Version ${_u}`, _u })

  test('keeps a lagging list from replacing a newer row, also after a reload', async ({ server, open }) => {
    server.put('todos', at(10))
    const tab = await open(start, 'query')
    await untilStored(tab, 'Version 10')
    server.put('todos', at(9), eggs)
    await tab.refetch()
    await tab.shows([at(10), eggs])
    server.put('todos', rice)
    await tab.restart()
    await tab.shows([at(10), eggs, rice])
    server.put('todos', at(11))
    await tab.refetch()
    await tab.shows([at(11), eggs, rice])
  })

  test('orders pushes and replies, whichever comes first', ONE_VERSION, async ({ server, open }) => {
    const tab = await open(start, 'manual')
    const push = (value) => tab.evaluate((row) => app.feed.say([{ type: 'update', value: row }]), value)
    await tab.evaluate((row) => app.feed.list([row]), at(1))
    const [first, second] = [server.hold('PATCH'), server.hold('PATCH')]
    first.release({ body: at(3) })
    await tab.outcome(await tab.update('a', { title: 'Tea' }))
    await push(at(2))
    expect(await tab.rows()).toEqual([at(3)])

    const write = await tab.update('a', { title: 'Coffee' })
    await second.arrived
    await push(at(5))
    second.release({ body: at(4) })
    await tab.outcome(write)
    expect(await tab.rows()).toEqual([at(5)])
  })
})

test.describe('an on-demand source', () => {
  const row = (id, list) => ({ id, list, title: `Todo ${id}` })
  const all = [row('a', 'home'), row('b', 'home'), row('c', 'work'), row('d', 'work')]

  async function start() {
    await app.start({ collections: [] })
    const queryFn = ({ meta }) => {
      const { filters, limit } = app.db.parseLoadSubsetOptions(meta.loadSubsetOptions)
      const { offset = 0 } = meta.loadSubsetOptions
      const query = { ...Object.fromEntries(filters.map(({ field, value }) => [field[0], value])), limit, offset }
      return app.getJson(`/api/todos?${new URLSearchParams(query)}`)
    }
    const options = { syncMode: 'on-demand', queryFn, autoIndex: 'eager', defaultIndexType: app.db.BTreeIndex }
    app.collection('todos', { options, watch: false })
    const show = async (narrow) => {
      globalThis.live = app.db.createLiveQueryCollection((query) => narrow(query.from({ todo: todos })))
      live.subscribeChanges(() => {})
      await live.preload()
      return live.toArray.map(({ id }) => id)
    }
    globalThis.showList = (list) => show((query) => query.where(({ todo }) => app.db.eq(todo.list, list)))
    globalThis.showFirst = (count) => show((query) => query.orderBy(({ todo }) => todo.id).limit(count))
  }

  async function openWithAllStored(server, open) {
    server.put('todos', ...all)
    server.route('GET /api/todos', ({ query: { limit, offset, ...wanted } }) => {
      const rows = server.rows().filter((row) => Object.entries(wanted).every(([name, value]) => row[name] === value))
      return { body: rows.slice(+offset).slice(0, +limit || undefined) }
    })
    const tab = await open(start)
    expect(await tab.evaluate(() => showList('home'))).toEqual(['a', 'b'])
    expect(await tab.evaluate(() => showList('work'))).toEqual(['c', 'd'])
    await untilStored(tab, 'Todo d')
    return tab
  }

  test("replaces one subset's copy, and keeps the others for an outage", async ({ server, open }) => {
    const tab = await openWithAllStored(server, open)
    server.remove('todos', 'b')
    server.remove('todos', 'd')
    await tab.restart()
    await tab.evaluate(() => showList('home'))
    await tab.shows([all[0]])

    await tab.evaluate(() => outbox.close())
    server.setDown(true)
    await tab.restart()
    expect(await tab.evaluate(() => showList('home'))).toEqual(['a'])
    expect(await tab.evaluate(() => showList('work'))).toEqual(['c', 'd'])
  })

  test('shows only the rows of the subsets in use, as it would unwrapped', async ({ server, open }) => {
    const tab = await openWithAllStored(server, open)
    await tab.evaluate(() => live.cleanup())
    await tab.shows(all.slice(0, 2))
    await tab.restart()
    expect(await tab.rows()).toEqual([])
    expect(await tab.evaluate(() => showList('work'))).toEqual(['c', 'd'])
    await tab.shows(all.slice(2))
  })

  test('answers live queries from the Replica with no server, and catches up', async ({ server, open }) => {
    const tab = await openWithAllStored(server, open)
    server.setDown(true)
    await tab.insert(row('e', 'work'))
    await tab.restart()
    expect(await tab.evaluate(() => showFirst(3))).toEqual(['a', 'b', 'c'])
    expect(await tab.evaluate(() => showList('unknown'))).toEqual([])
    expect(await tab.evaluate(() => showList('work'))).toEqual(['c', 'd', 'e'])

    server.put('todos', row('f', 'work'))
    server.remove('todos', 'd')
    server.setDown(false)
    await eventually(() => tab.evaluate(() => [...live.keys()].sort())).toEqual(['c', 'e', 'f'])
  })

  test('keeps a delivery that a slow subset does not have', async ({ server, open }) => {
    const tab = await openWithAllStored(server, open)
    await tab.restart()
    server.put('todos', row('f', 'home'))
    const stale = server.hold('GET /api/todos', { applied: true })
    await tab.evaluate(() => showList('home'))
    await stale.arrived
    const writes = [await tab.insert(row('e', 'home')), await tab.update('a', { done: true }), await tab.delete('b')]
    await Promise.all(writes.map(tab.outcome))
    stale.release()
    await tab.shows(server.rows().filter(({ list }) => list === 'home'))
  })

  test("shows the next user none of the earlier one's subsets", async ({ server, open }) => {
    const tab = await openWithAllStored(server, open)
    await tab.evaluate(() => live.cleanup())
    for (const { id } of all) server.remove('todos', id)
    server.put('todos', row('x', 'home'), row('y', 'work'))
    await tab.evaluate(async () => {
      await outbox.setUser('bob')
      globalThis.seen = new Set(todos.keys())
      todos.subscribeChanges((changes) => changes.map(({ key }) => seen.add(key)), { includeInitialState: false })
    })
    expect(await tab.evaluate(() => showList('work'))).toEqual(['y'])
    await tab.shows(server.rows())
    expect(await tab.evaluate(() => [...seen].sort())).toEqual(['x', 'y'])
  })
})

test('a source that cannot refetch is restarted when its list and a delivery cross, and differ', async ({
  server,
  open,
}) => {
  server.put('todos', { id: 'a', title: 'Milk' })
  const tab = await open({ source: 'manual' })
  await tab.evaluate(() => {
    app.feed.list([{ id: 'a', title: 'Milk' }])
    globalThis.firstRun = app.feed
    firstRun.begin()
  })
  expect(await tab.outcome(await tab.update('a', { title: 'Tea' }))).toBe('delivered')
  await tab.evaluate(() => {
    firstRun.truncate()
    firstRun.write({ type: 'insert', value: { id: 'a', title: 'TEA', by: 'ann' } })
    firstRun.commit()
  })
  await tab.waitForFunction(() => app.feed !== firstRun)
  await tab.evaluate(() => app.feed.list([{ id: 'a', title: 'TEA', by: 'ann' }]))
  await tab.shows([{ id: 'a', title: 'TEA', by: 'ann' }])
})

test("a query's utils write to a stored row that it has not listed", async ({ server, open }) => {
  server.put('todos', milk, eggs)
  const tab = await open()
  await untilStored(tab, 'Eggs')
  server.setDown(true)
  await tab.restart()
  await tab.evaluate(() =>
    Promise.all([todos.utils.writeUpdate({ id: 'a', done: true }), todos.utils.writeDelete('b')]),
  )
  await tab.shows([{ ...milk, done: true }])
})

test('a change by another device shows after a refetch that the Outbox did not see begin', async ({ server, open }) => {
  server.put('todos', milk)
  const tab = await open()
  await tab.outcome(await tab.update('a', { title: 'Mine' }))
  server.put('todos', tea)
  await tab.evaluate(() => app.queryClient.invalidateQueries())
  await tab.shows([tea])
})

test('a hidden tab puts its refetch off until it is seen', ONE_VERSION, async ({ server, open }) => {
  server.put('todos', milk)
  const [seen, hidden] = await openPair(open)
  const setHidden = (is) =>
    hidden.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true })
      document.dispatchEvent(new Event('visibilitychange'))
    }, is)
  await setHidden(true)
  server.intercept('PATCH', (_, apply) => apply().then(() => ({ status: 204 })))
  server.put('todos', eggs)
  await seen.outcome(await seen.update('a', { title: 'Tea' }))
  await seen.shows([tea, eggs])
  await hidden.shows([tea])
  expect(server.received('GET')).toHaveLength(3)
  await setHidden(false)
  await hidden.shows([tea, eggs])
})
