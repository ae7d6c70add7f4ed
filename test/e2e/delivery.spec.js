import { BROKEN, eventually, expect, ONE_VERSION, openPair, test } from './harness/fixtures.js'
import { compact } from './harness/log.js'
import { eggs, milk, pending, rice, SOURCES, summary } from './harness/rows.js'

const ANY_STORE = { tag: '@any-store' }
const ANY_STORE_ONE_VERSION = { tag: ['@any-store', '@one-version'] }

// With no Doorbell tabs take the lead from each other, so a request that is held may come again.
const EVERY_TRY = { times: Number.POSITIVE_INFINITY }

/** Each scenario is run with Doorbells, and again with none. */
const scenarios = {
  async 'two tabs write offline and close, and a third sends one request for each row'(
    { server, open, setOffline },
    source,
  ) {
    server.put('todos', milk, eggs)
    const [one, two] = await openPair(open, { source })
    await setOffline(true)
    await one.insert(rice)
    await one.update('a', { title: 'Oat milk' })
    await one.insert({ id: 'd', title: 'Regretted' })
    await one.delete('d')
    await one.update('b', { title: 'Six eggs' })
    await two.shows([pending(milk, { title: 'Oat milk' }), pending(eggs, { title: 'Six eggs' }), pending(rice)])
    await two.update('a', { done: true })
    await two.update('c', { title: 'Brown rice' })
    await two.delete('b')
    const rows = [
      { id: 'a', title: 'Oat milk', done: true },
      { id: 'c', title: 'Brown rice' },
    ]
    for (const tab of [one, two]) {
      await tab.shows(rows.map((row) => pending(row)))
      await tab.reaches({ blocked: 'offline', pending: 8, inFlight: 0 })
    }
    await one.close()
    await two.close()
    expect(server.writes).toEqual([])

    await setOffline(false)
    const three = await open({ source })
    await three.reaches({ pending: 0, inFlight: 0, failed: 0 })
    await three.shows(rows)
    expect(server.rows()).toEqual(rows)
    expect(summary(server.writes)).toEqual([
      ['DELETE /api/todos/b', undefined],
      ['PATCH /api/todos/a', { title: 'Oat milk', done: true }],
      ['POST /api/todos', rows[1]],
    ])
  },

  async "a follower's refused edit rolls back everywhere, and its later edit stays and is delivered"(
    { server, open },
    source,
  ) {
    server.put('todos', milk)
    const [leader, follower] = await openPair(open, { source })
    const [first, second] = ['title', 'done'].map((field) => server.hold(({ body }) => body?.[field], EVERY_TRY))
    const refused = await follower.update('a', { title: 'Tea' })
    await first.arrived
    const later = await follower.update('a', { done: true })
    await leader.shows([pending(milk, { title: 'Tea', done: true })])

    first.release({ status: 422, body: { message: 'No tea' } })
    expect(await follower.outcome(refused)).toMatchObject({
      name: 'OutboxError',
      code: 'rejected',
      cause: { status: 422, body: { message: 'No tea' } },
    })
    expect(await follower.rows()).toEqual([pending(milk, { done: true })])
    await leader.shows([pending(milk, { done: true })])
    expect((await second.arrived).body).toEqual({ done: true })
    expect([await follower.state(refused), await follower.state(later)]).toEqual(['failed', 'persisting'])

    second.release()
    expect(await follower.outcome(later)).toBe('delivered')
    expect(await follower.rows()).toEqual([{ ...milk, done: true }])
    await leader.shows([{ ...milk, done: true }])
    expect(server.rows()).toEqual([{ ...milk, done: true }])
  },

  async 'an insert whose reply was lost is not cancelled by its delete'({ server, open }, source) {
    const [leader, follower] = await openPair(open, { source })
    const stopLosing = server.lose('POST', EVERY_TRY)
    const insert = await follower.insert(milk)
    await leader.reaches({ blocked: 'unreachable' })
    expect(server.rows()).toEqual([milk])

    const removal = await follower.delete('a')
    stopLosing()
    await leader.flush()
    expect([await follower.outcome(insert), await follower.outcome(removal)]).toEqual(['delivered', 'delivered'])
    expect(server.rows()).toEqual([])
    expect(new Set(server.received('POST').map(({ key }) => key)).size).toBe(1)
    for (const tab of [leader, follower]) await tab.shows([])
  },

  async 'when the leader closes in mid-flight the next sends the same id and body'({ server, open }, source) {
    const leader = await open({ source })
    const reply = server.hold('POST', { applied: true })
    await leader.insert(milk)
    const first = await reply.arrived
    const follower = await open({ source })
    const edit = await follower.update('a', { done: true })
    await leader.close()

    expect(await follower.outcome(edit)).toBe('delivered')
    expect(server.writes).toMatchObject([
      { line: 'POST /api/todos', body: milk, replayed: false },
      { line: 'POST /api/todos', raw: first.raw, key: first.key, replayed: true },
      { line: 'PATCH /api/todos/a', body: { done: true }, replayed: false },
    ])
    expect(server.rows()).toEqual([{ ...milk, done: true }])
    await follower.shows(server.rows())
  },

  async 'while one request hangs, other rows go'({ server, open }, source) {
    server.put('todos', milk, eggs)
    const [, follower] = await openPair(open, { source })
    const hanging = server.hold('PATCH /api/todos/a', EVERY_TRY)
    await follower.update('a', { title: 'Tea' })
    await hanging.arrived
    const behind = await follower.update('a', { done: true })
    const others = [await follower.delete('b'), await follower.insert(rice)]
    for (const write of others) expect(await follower.outcome(write)).toBe('delivered')
    expect(server.rows()).toEqual([milk, rice])
    await follower.reaches({ blocked: null, pending: 1, inFlight: 1 })

    hanging.release()
    expect(await follower.outcome(behind)).toBe('delivered')
    expect(server.rows()).toEqual([{ id: 'a', title: 'Tea', done: true }, rice])
  },

  async "the server's changes appear while writes wait, and no row flickers back"({ server, open }, source) {
    server.put('todos', milk, eggs)
    const tabs = await openPair(open, { source })
    const gates = ['PATCH', 'DELETE', 'POST'].map((method) => server.hold(method, EVERY_TRY))
    await tabs[1].update('a', { title: 'Tea' })
    await tabs[1].delete('b')
    await tabs[1].insert(rice)
    await Promise.all(gates.map(({ arrived }) => arrived))

    await tabs[0].shows([pending(milk, { title: 'Tea' }), pending(rice)])
    const pushed = { id: 'd', title: 'Pushed' }
    server.put('todos', pushed, { ...milk, note: 'Cold' })
    const tea = { id: 'a', title: 'Tea', note: 'Cold' }
    for (const tab of tabs) {
      if (source === 'query') await tab.refetch()
      await tab.shows([pending(tea), pending(rice), pushed])
    }
    for (const gate of gates) gate.release()
    for (const tab of tabs) {
      await tab.shows([tea, rice, pushed])
      if (source === 'query') await tab.refetch()
      expect(await tab.history('a')).toEqual([milk, pending(milk, { title: 'Tea' }), pending(tea), tea])
      expect(await tab.history('b')).toEqual([eggs, null])
      expect(await tab.history('c')).toEqual([pending(rice), rice])
    }
  },
}

for (const [title, scenario] of Object.entries(scenarios)) {
  const sourceMatters = !/hangs|leader closes/.test(title)
  for (const source of sourceMatters ? SOURCES : ['query']) {
    test(`${title} (${source})`, sourceMatters ? ANY_STORE : ANY_STORE_ONE_VERSION, ({ server, open, setOffline }) =>
      scenario({ server, open, setOffline }, source),
    )
  }

  test(`${title} (no Doorbell)`, ONE_VERSION, async ({ server, open, setOffline, dropDoorbells }) => {
    await dropDoorbells()
    await scenario({ server, open, setOffline }, 'query')
  })
}

test('one refused row of a transaction rolls back, and the others stay', ANY_STORE, async ({ server, open }) => {
  server.put('todos', milk, eggs, rice)
  const [leader, follower] = await openPair(open)
  server.refuse('PATCH /api/todos/b', { times: 2 }) // it left beside an earlier write, so it gets a second try
  const slow = server.hold('PATCH /api/todos/c')
  const write = await follower.evaluate(() =>
    app.save(
      todos.update(['a', 'b', 'c'], (drafts) => {
        for (const draft of drafts) draft.done = true
      }),
    ),
  )
  const done = { done: true }
  await follower.shows([{ ...milk, ...done }, eggs, pending(rice, done)])
  expect(await follower.state(write)).toBe('persisting')

  slow.release()
  expect(await follower.outcome(write)).toMatchObject({ code: 'rejected', cause: { status: 422 } })
  for (const tab of [leader, follower]) await tab.shows([{ ...milk, ...done }, eggs, { ...rice, ...done }])
  expect(await follower.history('a')).toEqual([milk, pending(milk, done), { ...milk, ...done }])
})

test('a write lands as the row that its handler returned', async ({ server, open }) => {
  server.route('POST', ({ body }) => ({ body: { ...body, title: body.title.toUpperCase() } }))
  const tab = await open()
  expect(await tab.outcome(await tab.insert(milk))).toBe('delivered')
  expect(await tab.history('a')).toEqual([pending(milk), { id: 'a', title: 'MILK' }])
  expect(server.received('GET')).toHaveLength(1)
})

test('writes that return no row land as written, and the source refetches once', async ({ server, open }) => {
  server.route('POST', ({ body }) => server.put('todos', { ...body, stamped: true }))
  const tab = await open()
  await tab.reaches({ leader: true })
  const list = server.hold('GET')
  await tab.evaluate((rows) => todos.insert(rows).when('settled').then(Boolean), [milk, eggs, rice])
  await list.arrived
  expect(await tab.rows()).toEqual([milk, eggs, rice])
  list.release()
  await tab.shows(server.rows())
  expect(await tab.history('a')).toEqual([pending(milk), milk, { ...milk, stamped: true }])
  expect(server.received('GET')).toHaveLength(2)
})

test(
  'original is the same on every try, and follows the deliveries of this device',
  ONE_VERSION,
  async ({ server, open }) => {
    server.put('todos', { ...milk, etag: 1 })
    const tab = await open(async () => {
      const onUpdate = ({ changes, original, request }) =>
        request('PATCH', '/api/todos/a', { ...changes, etag: original.etag + 1 })
      await app.start({ handlers: { onUpdate } })
    })
    const first = server.hold('PATCH', { applied: true })
    await tab.update('a', { title: 'Tea' })
    await first.arrived
    await tab.refetch()
    await tab.update('a', { title: 'Coffee' })
    first.release(BROKEN)
    await tab.flush()
    expect(server.writes.map(({ body }) => body)).toEqual([
      { title: 'Tea', etag: 2 },
      { title: 'Tea', etag: 2 },
      { title: 'Coffee', etag: 3 },
    ])
  },
)

test("If-Match from original never passes over a colleague's edit", ANY_STORE, async ({ server, open, setOffline }) => {
  server.put('todos', { ...milk, version: 1 })
  const isStale = ({ headers }) => headers['if-match'] && headers['if-match'] !== `"${server.rows()[0].version}"`
  server.route(isStale, () => ({ status: 412 }))
  async function start() {
    const onUpdate = ({ key, changes, original, request }) =>
      request('PATCH', `/api/todos/${key}`, changes, { headers: { 'If-Match': `"${original.version}"` } })
    await app.start({
      handlers: { onUpdate },
      connectivity: { isOnline: () => !!globalThis.go, subscribe: () => () => {} },
    })
  }
  const tab = await open(start)
  await tab.shows([{ ...milk, version: 1 }])
  await setOffline(true)
  await tab.update('a', { title: 'Mine' })
  const theirs = { id: 'a', title: 'Theirs', version: 2 }
  server.put('todos', theirs)
  await setOffline(false)
  await tab.restart()
  await tab.shows([pending(theirs, { title: 'Mine' })])

  await tab.evaluate(() => {
    globalThis.go = true
    return outbox.flush()
  })
  expect(await tab.entries()).toMatchObject([{ status: 'failed', error: { status: 412 }, original: { version: 1 } }])
  expect(server.rows()).toEqual([theirs])
})

test(
  'original is the row that a transaction changed, however late it commits',
  ONE_VERSION,
  async ({ server, open }) => {
    server.put('todos', { ...milk, version: 1 })
    const tab = await open()
    await tab.evaluate(() => {
      globalThis.form = app.db.createTransaction({ autoCommit: false, mutationFn: outbox.mutationFn })
      form.mutate(() => todos.update('a', (todo) => void Object.assign(todo, { title: 'Mine' })))
    })
    server.put('todos', { ...milk, version: 2 })
    await tab.refetch()
    server.hold('PATCH')
    await tab.evaluate(() => {
      form.commit().catch(() => {})
      return outbox.saved(form)
    })
    await eventually(() => tab.entries()).toMatchObject([{ original: { ...milk, version: 1 } }])
  },
)

test('no more than `concurrency` requests are in the air', ONE_VERSION, async ({ server, open }) => {
  const tab = await open({ concurrency: 2 })
  const gates = [milk, eggs, rice].map(() => server.hold('POST'))
  await tab.evaluate((rows) => app.save(todos.insert(rows)), [milk, eggs, rice])
  await gates[1].arrived
  await tab.reaches({ pending: 1, inFlight: 2 })
  expect(server.writes).toHaveLength(2)
  gates[0].release()
  await gates[2].arrived
})

test('a tab that slept through a compaction learns how each write ended', async ({ server, open, context }) => {
  server.put('todos', milk, eggs, rice)
  const [leader, sleeper] = await openPair(open)
  const gates = ['a', 'b', 'c'].map((id) => server.hold(`PATCH /api/todos/${id}`))
  const writes = []
  for (const id of 'abc') writes.push(await sleeper.update(id, { done: true }))
  await Promise.all(gates.map(({ arrived }) => arrived))
  const debug = await context.newCDPSession(sleeper)
  await debug.send('Debugger.enable')
  const paused = new Promise((resolve) => debug.once('Debugger.paused', resolve))
  debug.send('Runtime.evaluate', { expression: 'debugger' })
  await paused

  // They left beside an earlier write, so each gets a second try.
  server.refuse('PATCH /api/todos/b', { status: 422 })
  server.refuse('PATCH /api/todos/c', { status: 403 })
  gates[0].release()
  gates[1].release({ status: 422 })
  gates[2].release({ status: 403 })
  await leader.reaches({ failed: 2, inFlight: 0 })
  const { id } = (await leader.entries()).find(({ key }) => key === 'c')
  await leader.evaluate((entry) => outbox.discard(entry), id)
  await leader.outcome(await leader.delete('c'))
  await compact(leader)

  await debug.send('Debugger.resume')
  expect(await Promise.all(writes.map(sleeper.outcome))).toMatchObject([
    'delivered',
    { code: 'rejected', cause: { status: 422 } },
    { code: 'rejected', cause: { status: 403 } },
  ])
  await sleeper.shows([{ ...milk, done: true }, eggs])
  await eventually(sleeper.status).toMatchObject({ pending: 0, inFlight: 0, failed: 1 })
  expect(await sleeper.history('a')).toEqual([milk, pending(milk, { done: true }), { ...milk, done: true }])
})

for (const enabled of [true, false]) {
  test(`a reply removes no field and changes no type (enabled: ${enabled})`, async ({ open }) => {
    const tab = await open(async (enabled) => {
      const reply = {
        id: 7,
        at: '2030-01-02T00:00:00Z',
        big: '9',
        note: null,
        tags: { 0: 'x' },
        log: [{ at: 5 }, { at: 6 }],
      }
      await app.start({ enabled, source: 'manual', handlers: { onInsert: () => reply } })
    }, enabled)
    const shown = await tab.evaluate(async () => {
      const row = {
        id: 'temp_1',
        title: 'Tea',
        at: new Date(0),
        big: 1n,
        note: 'x',
        tags: ['a'],
        log: [{ at: new Date(0) }],
      }
      await todos.insert(row).when('settled')
      return app.rows()
    })
    const log = [{ at: new Date(5) }, { at: new Date(6) }]
    expect(shown).toEqual([{ id: 7, title: 'Tea', at: new Date('2030-01-02'), big: 9n, note: null, tags: ['a'], log }])
  })
}
