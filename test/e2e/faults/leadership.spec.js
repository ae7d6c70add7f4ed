import { keys } from '../flows/support.js'
import { eventually, expect, ONE_VERSION, openPair, test } from '../harness/fixtures.js'
import { CHANNEL, ids, inPage, terms } from './support.js'

test.describe('leadership', ONE_VERSION, () => {
  test('a leader whose timers are throttled, or that is briefly busy, keeps the lead', async ({ server, open }) => {
    const [leader, follower] = await openPair(open)
    const held = server.hold('POST')
    const write = await follower.insert({ id: 'a' })
    await held.arrived
    await leader.evaluate((name) => {
      const { setTimeout } = globalThis
      globalThis.setTimeout = (call, delay) => setTimeout(call, Math.max(delay, 60_000))
      for (const until = performance.now() + 900; performance.now() < until; );
      globalThis.messages = 0
      new BroadcastChannel(name).onmessage = () => messages++
    }, CHANNEL)
    // Six asks and their answers: twice what a follower waits for before it steals.
    await inPage(leader, () => messages).toBeGreaterThanOrEqual(12)
    held.release()
    expect(await follower.outcome(write)).toBe('delivered')
    expect([await terms(leader), await terms(follower), server.writes.length]).toEqual([[true], [], 1])
  })

  test('an idle app runs no fast timers and sends no messages', async ({ open, context }) => {
    await context.addInitScript(() => {
      globalThis.wakings = []
      for (const name of ['setTimeout', 'setInterval', 'requestAnimationFrame']) {
        const schedule = globalThis[name]
        const noting = (call, delay) => () => [wakings.push(delay ?? 0), call()]
        globalThis[name] = (call, delay) => schedule(noting(call, delay), delay)
      }
    })
    const tabs = await openPair(open)
    await tabs[1].outcome(await tabs[1].insert({ id: 'a' }))
    const watch = async (name) => {
      const channel = Object.assign(new BroadcastChannel(name), { onmessage: () => wakings.push('message') })
      await new Promise((resolve) => setTimeout(resolve, 1000))
      wakings.length = 0
      await new Promise((resolve) => setTimeout(resolve, 5500))
      channel.close()
      return wakings.slice(0, -1)
    }
    // The slow poll comes once or twice, and Go may take two timers to reach it.
    for (const wakings of await Promise.all(tabs.map((tab) => tab.evaluate(watch, CHANNEL)))) {
      expect(wakings.length, `${wakings}`).toBeLessThanOrEqual(4)
      expect(wakings).not.toContain('message')
    }
  })

  test('a leader that lacks a handler steps aside, and two tabs with different handlers both get their writes out', async ({
    server,
    open,
  }) => {
    const withTodos = await open()
    await withTodos.reaches({ leader: true })
    const withNotes = await open({ collections: ['notes'] })
    expect(await withNotes.outcome(await withNotes.insert({ id: 'a' }, 'notes'))).toBe('delivered')
    expect(await terms(withTodos)).toEqual([true, false])

    await Promise.all([withTodos.insert({ id: 'b' }), withNotes.insert({ id: 'c' }, 'notes')])
    await withTodos.flush()
    expect([ids(server.rows()), ids(server.rows('notes'))]).toEqual([['b'], ['a', 'c']])
  })

  test('a request that hangs does not keep a leader from stepping aside', async ({ server, open }) => {
    const withTodos = await open()
    const held = server.hold('POST /api/todos')
    const write = await withTodos.insert({ id: 'a' })
    const hung = await held.arrived
    const withNotes = await open({ collections: ['notes'] })
    expect(await withNotes.outcome(await withNotes.insert({ id: 'b' }, 'notes'))).toBe('delivered')
    expect(await withTodos.outcome(write)).toBe('delivered')
    expect(keys(server.received('POST /api/todos'))).toEqual([hung.key, hung.key])
  })

  test('a write outlasts several leaders, and a closed Outbox gives up its place in line', async ({ server, open }) => {
    const [first, closed] = await openPair(open)
    const [second, third] = [await open(), await open()]
    await closed.evaluate(() => outbox.close())
    const holds = [server.hold('POST'), server.hold('POST')]
    const write = await third.insert({ id: 'a' })
    for (const [at, leader] of [first, second].entries()) {
      await holds[at].arrived
      await leader.evaluate(() => outbox.close())
    }
    expect(await third.outcome(write)).toBe('delivered')
    expect([server.writes.length, new Set(keys(server.writes)).size]).toEqual([3, 1])
    expect(await Promise.all([closed, first, second, third].map(terms))).toEqual([
      [],
      [true, false],
      [true, false],
      [true],
    ])
  })

  test('a dead backend with 500 rows pending gets at most 40 requests in 10 s', async ({ server, open }) => {
    const tab = await open()
    server.setDown(true)
    const before = server.requests.length
    await tab.insert(Array.from({ length: 500 }, (_, id) => ({ id })))
    // New writes must not end the cool-down.
    await tab.evaluate(async () => {
      for (const until = performance.now() + 10_000; performance.now() < until; ) {
        await app.insert({ id: `${performance.now()}` })
        await new Promise((resolve) => setTimeout(resolve, 250))
      }
    })
    const requests = server.requests.length - before
    console.log(`The dead backend got ${requests} requests`)
    expect(requests).toBeLessThanOrEqual(40)
    expect(await tab.status()).toMatchObject({ blocked: 'unreachable', failed: 0 })
    server.setDown(false)
    await tab.flush()
    await eventually(() => tab.rows()).toHaveLength(server.rows().length)
    expect(server.rows().length).toBeGreaterThan(500)
  })
})

test('two outboxes of one name in a tab behave as two tabs do', async ({ server, open }) => {
  const tab = await open(async () => {
    // As React's StrictMode does: made, closed at once, and made again.
    await app.start({ wait: false, collections: [] })
    outbox.close()
    await app.start()
    globalThis.earlier = { outbox, todos }
    app.queryClient.clear()
    await app.start({ source: 'sync' })
  })
  const held = server.hold('POST')
  const write = await tab.insert({ id: 'a' })
  await held.arrived
  await inPage(tab, () => earlier.todos.has('a')).toBe(true)
  expect(await tab.evaluate(() => [earlier.outbox.status.leader, outbox.status.leader])).toEqual([true, false])
  await tab.evaluate(() => earlier.outbox.close())
  expect(await tab.outcome(write)).toBe('delivered')
  expect(keys(server.writes)).toEqual([server.writes[0].key, server.writes[0].key])
  await tab.shows([{ id: 'a' }])
})
