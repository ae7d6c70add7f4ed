import { eventually, expect, ONE_VERSION, openPair, test } from './harness/fixtures.js'
import { logText, untilStored } from './harness/log.js'
import { eggs, milk, pending, rice, SOURCES } from './harness/rows.js'
import { cachedRows, untilFetched } from './query-cache.js'

const reset = (tab) => tab.evaluate(() => outbox.reset())

for (const source of SOURCES) {
  test(`reset wipes every tab, rejects waiters, re-seeds in place and restarts (${source})`, {
    tag: '@any-store',
  }, async ({ server, open }) => {
    server.put('todos', milk)
    const [leader, follower] = await openPair(open, { source })
    await leader.evaluate(() => {
      globalThis.live = app.db.createLiveQueryCollection((query) => query.from({ todos }))
      live.subscribeChanges(() => {})
      return live.preload()
    })
    server.refuse('DELETE')
    await leader.outcome(await leader.delete('a'))
    const gate = server.hold('POST')
    const flown = await leader.insert(eggs)
    const request = await gate.arrived
    await follower.shows([milk, pending(eggs)])
    const waiting = await follower.update('b', { done: true })

    server.setDown(true)
    expect(await reset(follower)).toBe(3)
    expect(await follower.rows()).toEqual([])
    expect([await leader.outcome(flown), await follower.outcome(waiting)]).toMatchObject(
      Array(2).fill({ code: 'reset' }),
    )
    await eventually(() => request.aborted).toBe(true)
    for (const tab of [leader, follower]) {
      await tab.shows([])
      await tab.reaches({ ready: true, pending: 0, inFlight: 0, failed: 0 })
      expect(await tab.entries()).toEqual([])
    }

    server.remove('todos', 'a')
    server.put('todos', rice)
    server.setDown(false)
    await eventually(() => leader.evaluate(() => live.toArray.map(app.plain))).toEqual([rice])
    await follower.shows([rice])
    expect(await follower.outcome(await follower.update('c', { done: true }))).toBe('delivered')
    await leader.shows([{ ...rice, done: true }])
    expect(server.received('POST')).toHaveLength(1)
  })
}

for (const doorbells of [true, false]) {
  test(`a reply or a list on its way brings nothing back${doorbells ? '' : ' (no Doorbell)'}`, async ({
    server,
    open,
    dropDoorbells,
  }) => {
    server.put('todos', milk)
    const [leader, follower] = await openPair(open, async () => {
      // This handler ignores its signal, so its reply does arrive.
      const onInsert = ({ row }) => app.getJson('/api/late', { method: 'POST' }).then(() => row)
      await app.start({ handlers: { onInsert } })
    })
    await untilStored(leader, 'Milk')
    await untilFetched(follower)
    server.put('todos', rice)
    const [reply, list] = [server.hold('POST'), server.hold('GET /api/todos', { applied: true })]
    const write = await leader.insert(eggs)
    await leader.evaluate(() => void app.refetch().catch(() => {}))
    await Promise.all([reply.arrived, list.arrived])

    if (!doorbells) await dropDoorbells()
    const fresh = { id: 'z', title: 'Fresh' }
    server.route('GET /api/todos', () => ({ body: [fresh] }))
    await reset(follower)
    if (doorbells) await leader.outcome(write)
    reply.release({ body: {} })
    list.release()
    expect(await leader.outcome(write)).toMatchObject({ code: 'reset' })
    for (const tab of [leader, follower]) await tab.shows([fresh])
    await untilFetched(leader)
    expect(await cachedRows(leader)).toEqual([fresh])
    for (const tab of [leader, follower]) await tab.evaluate(() => outbox.close())
    expect(await logText(leader)).not.toMatch(/Milk|Eggs|Rice/)
    expect(await follower.history('c')).toEqual([])
  })
}

test('a write before a reset is dropped, and one after it is kept', ONE_VERSION, async ({ server, open }) => {
  const tab = await open()
  const dropped = await tab.evaluate(
    ([before, after]) => {
      app.track(todos.insert(before))
      const count = outbox.reset()
      app.track(todos.insert(after))
      return count
    },
    [milk, eggs],
  )
  expect([dropped, await tab.outcome(0), await tab.outcome(1)]).toMatchObject([1, { code: 'reset' }, 'delivered'])
  expect(server.rows()).toEqual([eggs])
  await tab.shows([eggs])
})

test(
  "reset works offline and before the wasm is up, and spares other users' data",
  ONE_VERSION,
  async ({ server, open }) => {
    server.setDown(true)
    const tab = await open({ user: 'bob' })
    await tab.insert(eggs)
    await tab.restart({ user: 'ann' })
    await tab.insert(milk)
    const wasm = server.hold('GET /outbox.wasm')
    await tab.restart({ wait: false })
    await tab.evaluate(() => {
      globalThis.dropped = outbox.reset()
    })
    wasm.release()
    expect(await tab.evaluate(() => dropped)).toBe(1)
    expect(await tab.changes()).toEqual([])
    expect(await logText(tab, 'ann')).not.toContain('Milk')
    await tab.evaluate(() => outbox.setUser('bob'))
    expect(await tab.rows()).toEqual([pending(eggs)])
  },
)
