import { eventually, expect, ONE_VERSION, openPair, test } from '../harness/fixtures.js'
import { milk } from '../harness/rows.js'
import { ANY_STORE, bodies, discard, entriesReach, LISTS, lines } from './support.js'

const ALWAYS = Number.POSITIVE_INFINITY
const rowsNamed = (count) => Array.from({ length: count }, (_, at) => ({ id: `row ${at}` }))

test('an endpoint that answers 500 holds up no other collection', ONE_VERSION, async ({ server, open }) => {
  const tab = await open(LISTS)
  server.refuse('POST /api/todos', { status: 500, times: ALWAYS })
  await tab.insert(rowsNamed(400))
  await eventually(() => server.writes.length).toBeGreaterThanOrEqual(16)
  expect(await tab.outcome(await tab.insert({ id: 'trip' }, 'lists'))).toBe('delivered')
  expect(server.received('POST /api/todos').length).toBeLessThan(400)
  expect(await tab.status()).toMatchObject({ failed: 0 })
})

test(
  'a write that always gets 500 says so in every tab, and can be forced out',
  ANY_STORE,
  async ({ server, open }) => {
    const [leader, follower] = await openPair(open)
    const fault = { status: 500, body: { message: 'No such column' } }
    server.refuse(({ body }) => body?.id === 'bad', { ...fault, times: ALWAYS })
    const write = await follower.insert({ id: 'bad' })
    const waiting = async () => (await follower.entries()).filter(({ tries, reason }) => tries >= 2 && reason)
    await eventually(waiting).toMatchObject([
      { status: 'pending', reason: 'back-off', attempts: 0, nextTryAt: expect.any(Number), error: fault },
    ])
    expect(await follower.outcome(await follower.insert(milk))).toBe('delivered')

    const [entry] = await follower.entries()
    expect(await discard(follower, entry)).toMatchObject({ code: 'invalid', message: expect.stringContaining('force') })
    await follower.evaluate((id) => outbox.discard(id, { force: true }), entry.id)
    expect(await follower.outcome(write)).toMatchObject({ code: 'discarded' })
    for (const tab of [leader, follower]) await tab.shows([milk])
  },
)

test('handlers that never settle give way after a minute', ONE_VERSION, async ({ server, open, context }) => {
  await context.clock.install()
  const tab = await open(async () => {
    globalThis.signals = []
    await app.start({ collections: ['lists'] })
    const onInsert = ({ signal }) => new Promise(() => signals.push(signal))
    await app.collection('todos', { handlers: { onInsert } }).preload()
  })
  await tab.insert(rowsNamed(16))
  await tab.reaches({ inFlight: 16 })
  const write = await tab.insert({ id: 'trip' }, 'lists')
  expect((await tab.entries()).at(-1)).toMatchObject({ reason: 'queued' })
  await context.clock.fastForward(61_000)
  expect(await tab.outcome(write)).toBe('delivered')
  expect(lines(server.writes)).toEqual(['POST /api/lists'])

  await tab.reaches({ pending: 0, inFlight: 16 })
  await tab.evaluate(() => outbox.discard([...outbox.entries.keys()], { force: true }))
  expect(await tab.evaluate(() => signals.map(({ aborted }) => aborted))).toEqual(Array(16).fill(true))
  await tab.shows([])
})

test('offline, nothing is sealed however long it lasts', ONE_VERSION, async ({ server, open, context, setOffline }) => {
  server.put('todos', milk)
  await context.clock.install()
  const tab = await open()
  await setOffline(true)
  const write = await tab.delete('a')
  const [entry] = await entriesReach(tab, [{ reason: 'offline', tries: 0, original: milk }])
  const probed = tab.waitForEvent('requestfinished', (request) => request.method() === 'HEAD')
  await context.clock.fastForward(35_000)
  await probed // the device answers it itself, as a service worker would
  await tab.insert({ id: 'later' })
  expect(await discard(tab, entry)).toBeUndefined()
  expect(await tab.outcome(write)).toMatchObject({ code: 'discarded' })
  expect(await tab.status()).toMatchObject({ blocked: 'offline' })
})

for (const [moment, prompt] of Object.entries({
  write: (tab) => tab.insert({ id: 'next' }),
  flush: (tab) => tab.flush(),
  look: (tab) => tab.evaluate(() => document.dispatchEvent(new Event('visibilitychange'))),
})) {
  test(`a connectivity that turns true with no event is noticed at a ${moment}`, ONE_VERSION, async ({ open }) => {
    const tab = await open(async () => {
      globalThis.online = false
      await app.start({ connectivity: { isOnline: () => online, subscribe: () => () => {} } })
    })
    const write = await tab.insert(milk)
    await tab.evaluate(() => {
      online = true
    })
    await prompt(tab)
    expect(await tab.outcome(write)).toBe('delivered')
  })
}

test('an Entry says that no tab has its handler, until one has', ONE_VERSION, async ({ server, open }) => {
  server.setDown(true)
  const first = await open(LISTS)
  await first.insert({ id: 'trip' }, 'lists')
  await first.restart({})
  await entriesReach(first, [{ reason: 'no-handler' }])
  await open(LISTS)
  await entriesReach(first, [{ reason: 'back-off', error: { code: 'unreachable' } }])
})

test(
  'edits that failed as one are a group, and the rest go together',
  ANY_STORE,
  async ({ server, open, setOffline }) => {
    server.put('todos', milk)
    const tab = await open()
    await setOffline(true)
    await tab.evaluate(async () => {
      for (let length = 1; length <= 40; length++) await app.update('a', { title: 'x'.repeat(length) })
    })
    server.refuse('PATCH')
    await setOffline(false)
    await tab.reaches({ failed: 40 })
    const entries = await entriesReach(tab, Array(40).fill({ status: 'failed', group: expect.any(String) }))
    expect(new Set(entries.map(({ group }) => group)).size).toBe(1)

    await discard(tab, entries[0])
    await tab.evaluate((id) => outbox.retry([id]), entries[1].id)
    await tab.flush()
    expect(bodies(server.writes)).toEqual(Array(2).fill({ title: 'x'.repeat(40) }))
    expect(await tab.status()).toMatchObject({ failed: 0 })
  },
)

test('retry and discard take any list, and refuse what is no id', ONE_VERSION, async ({ server, open }) => {
  const tab = await open()
  const mend = server.refuse('POST', { times: ALWAYS })
  await tab.outcome(await tab.insert(rowsNamed(4)))
  const ids = (await entriesReach(tab, Array(4).fill({ status: 'failed' }))).map(({ id }) => id)
  mend()
  const codes = await tab.evaluate(async ([a, b, c, d]) => {
    const calls = [
      () => outbox.retry([]),
      () => outbox.discard([a, 'row 1']),
      () => outbox.discard(a, { forse: true }),
      () => outbox.retry([a, b, a]),
      () => outbox.discard([c, d]),
    ]
    const codes = []
    for (const call of calls) codes.push(await call().catch(({ code }) => code))
    return codes
  }, ids)
  expect(codes).toEqual([undefined, 'invalid', 'invalid', undefined, undefined])
  await tab.flush()
  expect(server.rows()).toEqual(rowsNamed(2))
  await entriesReach(tab, [])
})
