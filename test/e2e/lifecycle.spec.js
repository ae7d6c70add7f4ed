import { BROKEN, eventually, expect, ONE_VERSION, openPair, test } from './harness/fixtures.js'
import { eggs, milk, pending, rice, SOURCES, summary } from './harness/rows.js'

for (const source of SOURCES) {
  test(`writes made while the wasm loads are shown and saved, and keep their order (${source})`, async ({
    server,
    open,
  }) => {
    server.put('todos', rice)
    const wasm = server.hold('GET /outbox.wasm')
    const tab = await open({ source, wait: false, handlers: { fold: false, ordered: true } })
    await tab.evaluate(
      ([first, second]) => {
        const writes = [app.insert(first), app.insert(second), app.update('a', { done: true }), app.delete('b')]
        return Promise.all(writes)
      },
      [milk, eggs],
    )
    const written = (await tab.rows()).filter(({ id }) => id !== rice.id)
    expect(written).toEqual([pending(milk, { done: true })])
    // The server's rows do not wait for a wasm that is slow to come.
    await tab.shows([pending(milk, { done: true }), rice])
    await tab.update('c', { done: true })
    expect(await tab.status()).toMatchObject({ ready: false, unsaved: 0, pending: 5 })

    wasm.release()
    await tab.flush()
    expect(server.writes.map(({ method, body }) => [method, body])).toEqual([
      ['POST', milk],
      ['POST', eggs],
      ['PATCH', { done: true }],
      ['DELETE', undefined],
      ['PATCH', { done: true }],
    ])
    await tab.shows(server.rows())
    const done = { done: true }
    expect(await tab.history('a')).toEqual([pending(milk), pending(milk, done), { ...milk, ...done }])
    expect(await tab.history('b')).toEqual([pending(eggs), null])
    expect(await tab.history('c')).toEqual([rice, pending(rice, done), { ...rice, ...done }])
  })
}

test('a saved write outlives a crash of its tab', ONE_VERSION, async ({ server, open, context, setOffline }) => {
  const tab = await open()
  await setOffline(true)
  await tab.insert(milk)
  const crashed = tab.waitForEvent('crash')
  ;(await context.newCDPSession(tab)).send('Page.crash').catch(() => {})
  await crashed
  await tab.close()
  await setOffline(false)
  await (await open()).flush()
  expect(server.rows()).toEqual([milk])
})

test('saved resolves before delivery, and whenever it is asked again', async ({ server, open }) => {
  const tab = await open()
  const gate = server.hold('POST')
  const write = await tab.insert(milk)
  const askAgain = () => tab.evaluate(() => outbox.saved(app.transactions[0]).then(() => 'saved'))
  expect([await tab.state(write), await askAgain()]).toEqual(['persisting', 'saved'])
  gate.release({ status: 422 })
  await tab.outcome(write)
  expect([await tab.state(write), await askAgain()]).toEqual(['failed', 'saved'])

  await tab.insert(eggs)
  expect(await tab.outcome(await tab.update('b', { title: eggs.title }))).toBe('delivered')
})

test.describe('status.unsaved', ONE_VERSION, () => {
  const counts = (tab) =>
    tab.evaluate(() => app.statuses.map(({ unsaved, pending, inFlight }) => [unsaved, pending + inFlight]))

  test('counts writes at once, before the wasm too, and tells of a burst once', async ({ server, open }) => {
    server.setDown(true)
    const wasm = server.hold('GET /outbox.wasm')
    const tab = await open({ wait: false })
    const atOnce = await tab.evaluate(() => {
      app.track(todos.insert([{ id: 'a' }, { id: 'b' }]))
      const first = outbox.status
      const isStable = first === outbox.status && Object.isFrozen(first)
      for (let id = 0; id < 98; id++) app.track(todos.insert({ id }))
      return [first.unsaved, isStable, outbox.status.unsaved]
    })
    expect(atOnce).toEqual([2, true, 100])
    await tab.reaches({ unsaved: 0 })
    expect(await counts(tab)).toEqual([
      [100, 0],
      [0, 100],
    ])
    wasm.release()
    await tab.reaches({ ready: true })
    expect(new Set((await counts(tab)).map(([unsaved, stored]) => unsaved + stored))).toEqual(new Set([100]))
  })

  test("counts an action as one, and not another tab's writes", async ({ server, open }) => {
    const [tab, other] = await openPair(open)
    server.setDown(true)
    const [before, after] = await tab.evaluate(async () => {
      const onMutate = () => todos.insert([{ id: 'a' }, { id: 'b' }])
      const mutationFn = (payload, { request }) => request('POST', '/api/both', payload)
      const saved = app.save(outbox.createOfflineAction({ name: 'both', onMutate, mutationFn })({}))
      return [outbox.status.unsaved, await saved.then(() => outbox.status.unsaved)]
    })
    expect([before, after]).toEqual([1, 0])
    await eventually(async () => (await counts(other)).at(-1)).toEqual([0, 1])
    expect((await counts(other)).filter(([unsaved]) => unsaved)).toEqual([])
  })

  const ENDINGS = {
    'a reset': () => outbox.reset(),
    'a switch of user': () => outbox.setUser('bob'),
    'a failed start': () => outbox.ready.catch(() => {}),
  }
  for (const [ending, end] of Object.entries(ENDINGS)) {
    test(`is 0 again after ${ending}`, async ({ server, open }) => {
      const wasm = server.hold('GET /outbox.wasm')
      const tab = await open({ wait: false })
      await tab.evaluate((row) => app.track(todos.insert(row)), milk)
      await tab.evaluate(`void (globalThis.ended = (${end})())`)
      wasm.release(ending === 'a failed start' ? { status: 404 } : undefined)
      await tab.evaluate(() => ended)
      await tab.outcome(0)
      const heard = await counts(tab)
      expect([heard[0], heard.at(-1)]).toEqual([
        [1, 0],
        [0, ending === 'a failed start' ? 1 : 0],
      ])
    })
  }
})

test('status is an immutable snapshot that agrees in every tab', { tag: ['@any-store', '@one-version'] }, async ({
  server,
  open,
  setOffline,
}) => {
  const [leader, follower] = await openPair(open)
  const agree = async (counts) => {
    const status = { ready: true, blocked: null, pending: 0, inFlight: 0, failed: 0, unsaved: 0, ...counts }
    await eventually(leader.status).toEqual({ ...status, leader: true })
    await eventually(follower.status).toEqual({ ...status, leader: false })
  }
  await agree({})
  await follower.evaluate(() => {
    const { subscribe } = outbox
    globalThis.before = outbox.status
    globalThis.heard = []
    globalThis.unsubscribe = subscribe((status) => heard.push(status === outbox.status))
  })
  expect(await follower.evaluate(() => [outbox.status === before, Object.isFrozen(before)])).toEqual([true, true])

  await setOffline(true)
  await follower.insert(milk)
  await follower.insert(eggs)
  await agree({ blocked: 'offline', pending: 2 })
  // Either may arrive first, and a refusal of the later write would earn it a second try.
  const gates = [milk, eggs].map(({ id }) => server.hold(({ body }) => body?.id === id))
  await setOffline(false)
  await agree({ inFlight: 2 })
  gates[0].release({ status: 422 })
  await agree({ inFlight: 1, failed: 1 })

  const heard = await follower.evaluate(() => {
    unsubscribe()
    return heard
  })
  expect(new Set(heard)).toEqual(new Set([true]))
  gates[1].release()
  await agree({ failed: 1 })
  expect(await follower.evaluate(() => [heard.length, before.pending])).toEqual([heard.length, 0])
})

test('a listener that throws is reported, and stops nothing', ONE_VERSION, async ({ open, pageErrors }) => {
  const tab = await open()
  await tab.evaluate(() => {
    const unsubscribe = outbox.subscribe(() => {
      unsubscribe()
      throw new Error('A faulty listener')
    })
  })
  expect(await tab.outcome(await tab.insert(milk))).toBe('delivered')
  await eventually(() => pageErrors.map(({ message }) => message)).toEqual(['A faulty listener'])
  pageErrors.length = 0
})

test("a follower's flush cuts a cool-down short, and waits for the queue", {
  tag: ['@any-store', '@one-version'],
}, async ({ server, open }) => {
  const [, follower] = await openPair(open)
  await follower.flush()
  server.refuse('POST', { status: 503, headers: { 'retry-after': '3600' } })
  await follower.insert(milk)
  await follower.reaches({ blocked: 'unreachable', pending: 1 })

  const gate = server.hold('POST')
  await follower.evaluate(() => {
    globalThis.flushed = outbox.flush().then(() => outbox.status)
  })
  await gate.arrived
  await follower.reaches({ inFlight: 1 })
  gate.release()
  expect(await follower.evaluate(() => flushed)).toMatchObject({ blocked: null, pending: 0, inFlight: 0 })
  expect(server.rows()).toEqual([milk])
})

test('OutboxUnreachable keeps a write pending, under the same id and attempt', ONE_VERSION, async ({ open }) => {
  const tab = await open(async () => {
    globalThis.tries = []
    const onInsert = ({ id, attempt, user }) => {
      if (tries.push({ id, attempt, user }) === 1) throw new app.pkg.OutboxUnreachable('Tunnel', { retryAfter: 3.6e6 })
    }
    await app.start({ handlers: { onInsert } })
  })
  const write = await tab.insert(milk)
  await tab.reaches({ blocked: 'unreachable', pending: 1, failed: 0 })
  await tab.flush()
  expect(await tab.outcome(write)).toBe('delivered')
  const tries = await tab.evaluate(() => tries)
  expect(tries).toEqual(Array(2).fill({ id: tries[0].id, attempt: 1, user: 'ann' }))
})

test('close aborts Flights, and leaves the Entries to another tab', { tag: '@any-store' }, async ({ server, open }) => {
  const [closing, other] = await openPair(open)
  const gate = server.hold('POST')
  const flown = await closing.insert(milk)
  const request = await gate.arrived
  const lastMoment = await closing.evaluate(async (row) => {
    const write = app.insert(row)
    await outbox.close()
    await outbox.close()
    return write
  }, eggs)
  for (const write of [flown, lastMoment]) expect(await closing.outcome(write)).toMatchObject({ code: 'closed' })
  await eventually(() => request.aborted).toBe(true)
  expect(await closing.status()).toMatchObject({ ready: false, leader: false })

  const late = await closing.evaluate((row) => app.insert(row).catch(app.describe), rice)
  expect(late).toMatchObject({ code: 'closed' })
  expect((await closing.rows()).map(({ id }) => id)).not.toContain('c')
  await other.shows([milk, eggs])
  expect(server.rows()).toEqual([milk, eggs])
})

test("the app's own connectivity is believed", ONE_VERSION, async ({ server, open }) => {
  const tab = await open(async () => {
    let online = false
    globalThis.listeners = new Set()
    globalThis.setOnline = (value) => {
      online = value
      for (const listener of listeners) listener()
    }
    const subscribe = (listener) => {
      listeners.add(listener)
      return () => listeners.delete(listener)
    }
    await app.start({ connectivity: { isOnline: () => online, subscribe } })
  })
  await tab.insert(milk)
  await tab.evaluate(() => void dispatchEvent(new Event('online')))
  await tab.update('a', { done: true })
  await tab.reaches({ leader: true, blocked: 'offline', pending: 2 })
  expect(server.writes).toEqual([])

  await tab.evaluate(() => setOnline(true))
  await tab.reaches({ blocked: null, pending: 0, inFlight: 0 })
  expect(summary(server.writes)).toEqual([['POST /api/todos', { ...milk, done: true }]])
  expect(await tab.evaluate(() => outbox.close().then(() => listeners.size))).toBe(0)
})

test("the memory store is one tab's own, and touches no IndexedDB or lock", ONE_VERSION, async ({ server, open }) => {
  server.put('todos', milk)
  const [one, two] = await openPair(open, { store: 'memory' })
  await two.reaches({ leader: true })
  const stopBreaking = server.intercept('PATCH', () => BROKEN)
  const write = await one.update('a', { done: true })
  await two.update('a', { title: 'Forgotten' })
  await one.reaches({ blocked: 'unreachable', pending: 1 })
  expect(await one.rows()).toEqual([pending(milk, { done: true })])
  const used = await one.evaluate(async () => [await indexedDB.databases(), (await navigator.locks.query()).held])
  expect(used).toEqual([[], []])

  await two.restart()
  expect(await two.rows()).toEqual([milk])
  await one.evaluate(() => outbox.setUser('bob'))
  expect(await one.outcome(write)).toMatchObject({ code: 'closed' })
  await one.shows([milk])
  stopBreaking()
  await one.evaluate(() => outbox.setUser('ann'))
  await one.flush()
  expect(server.rows()).toEqual([{ ...milk, done: true }])
  expect(await one.evaluate(() => outbox.reset())).toBe(0)
  await one.shows(server.rows())
})
