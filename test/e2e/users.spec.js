import { eventually, expect, ONE_VERSION, openPair, test } from './harness/fixtures.js'
import { logText, untilStored } from './harness/log.js'
import { eggs, milk, pending, SOURCES } from './harness/rows.js'

const bobs = { id: 'z', title: 'Secret of Bob' }

/** Gives each user a table of their own, chosen by the session cookie. Returns the way to sign in. */
async function withSessions(server, context) {
  server.put('ann', milk)
  server.put('bob', bobs)
  const session = ({ headers }) => /session=(\w+)/.exec(headers.cookie)[1]
  server.route(/ .api.todos/, (request) => {
    const id = request.path.split('/')[3]
    return id === 'stream'
      ? { stream: session(request) }
      : server.apply(request.method, session(request), id, request.body)
  })
  const isForeign = (request) => request.user && request.user !== session(request)
  server.intercept(isForeign, () => ({ status: 401 }))
  const signIn = (value) => context.addCookies([{ name: 'session', value, url: server.url }])
  await signIn('ann')
  return signIn
}

const setUser = (tab, user) => tab.evaluate((name) => outbox.setUser(name), user)

for (const source of SOURCES) {
  test(`setUser keeps users' rows and writes apart, and gives them back (${source})`, { tag: '@any-store' }, async ({
    server,
    context,
    open,
  }) => {
    const signIn = await withSessions(server, context)
    const tab = await open({ source })
    const gate = server.hold('POST')
    const unsent = await tab.insert(eggs)
    const request = await gate.arrived

    await signIn('bob')
    const atOnce = await tab.evaluate(() => {
      outbox.setUser('bob')
      return [app.rows(), outbox.status.pending + outbox.status.inFlight, app.changes().length]
    })
    expect(atOnce.slice(0, 2)).toEqual([[], 0])
    expect(await tab.outcome(unsent)).toMatchObject({ code: 'closed' })
    await eventually(() => request.aborted).toBe(true)
    await tab.shows([bobs])
    expect(await tab.entries()).toEqual([])
    expect(await tab.outcome(await tab.update('z', { done: true }))).toBe('delivered')
    expect(new Set((await tab.changes()).slice(atOnce[2]).map(({ key }) => key))).toEqual(new Set(['z']))

    server.setDown(true)
    await signIn('ann')
    await setUser(tab, 'ann')
    expect(await tab.rows()).toEqual([milk, pending(eggs)])
    server.setDown(false)
    await tab.flush()
    expect([server.rows('ann'), server.rows('bob')]).toEqual([[milk, eggs], [{ ...bobs, done: true }]])
    expect(new Set(server.received('POST').map(({ user, key }) => `${user} ${key}`))).toEqual(
      new Set([`ann ${request.key}`]),
    )
  })

  test(`another user's tab stops the earlier user's Drainer and sources until they return (${source})`, {
    tag: '@any-store',
  }, async ({ server, context, open }) => {
    const signIn = await withSessions(server, context)
    const ann = await open({ source })
    await signIn('bob')
    const bob = await open({ source, user: 'bob' })
    await ann.reaches({ blocked: 'other-user', leader: false })

    const write = await ann.insert(eggs)
    if (source === 'query') await ann.evaluate(() => app.refetch().catch(() => {}))
    await bob.outcome(await bob.update('z', { done: true }))
    expect(server.writes.map(({ user }) => user)).toEqual(['bob'])
    expect(await ann.rows()).toEqual([milk, pending(eggs)])

    await signIn('ann')
    const news = { id: 'c', title: 'News' }
    server.put('ann', news)
    await setUser(bob, 'ann')
    expect(await ann.outcome(write)).toBe('delivered')
    for (const tab of [ann, bob]) await tab.shows([milk, eggs, news])
    expect(await ann.history('z')).toEqual([])
  })
}

test.describe('with no Doorbell', () => {
  async function openBoth({ server, context, open, dropDoorbells }) {
    await dropDoorbells()
    const signIn = await withSessions(server, context)
    const ann = await open()
    await untilStored(ann, 'Milk')
    await signIn('bob')
    await open({ user: 'bob' })
    return ann
  }

  test("the earlier user's write is not sent", ONE_VERSION, async ({ server, context, open, dropDoorbells }) => {
    const ann = await openBoth({ server, context, open, dropDoorbells })
    await ann.insert(eggs)
    await ann.reaches({ blocked: 'other-user', pending: 1, inFlight: 0 })
    await ann.evaluate(() => outbox.close())
    expect(server.writes).toEqual([])
  })

  test("a list fetched with the next user's cookie is taken back, and never stored", async ({
    server,
    context,
    open,
    dropDoorbells,
  }) => {
    const ann = await openBoth({ server, context, open, dropDoorbells })
    await ann.evaluate(() => app.refetch().catch(() => {}))
    await ann.reaches({ blocked: 'other-user' })
    await ann.shows([milk])
    await ann.evaluate(() => outbox.close())
    expect(await logText(ann)).not.toContain('Bob')
  })
})

test('a sign-in on a page with no Outbox is caught by the server', ONE_VERSION, async ({ server, context, open }) => {
  const signIn = await withSessions(server, context)
  const tab = await open()
  await signIn('bob')
  await tab.insert(eggs)
  await tab.reaches({ blocked: 'unauthorized', failed: 0 })
  await signIn('ann')
  await tab.flush()
  expect([server.rows('ann'), server.rows('bob')]).toEqual([[milk, eggs], [bobs]])
})

test('a switch empties the query cache, and a list on its way brings nothing back', async ({
  server,
  context,
  open,
}) => {
  const signIn = await withSessions(server, context)
  const tab = await open(async () => {
    await app.start({ collections: [] })
    await app.collection('todos', { options: { staleTime: Number.POSITIVE_INFINITY } }).preload()
  })
  const cached = () => tab.evaluate(() => app.queryClient.getQueryData(['todos']))
  expect(await cached()).toEqual([milk])
  const late = server.hold('GET /api/todos', { applied: true })
  await tab.evaluate(() => void app.refetch().catch(() => {}))
  await late.arrived

  await signIn('bob')
  const next = server.hold('GET /api/todos')
  await setUser(tab, 'bob')
  await next.arrived
  expect(await cached()).toBeUndefined()
  late.release()
  next.release()
  await tab.shows([bobs])
  expect(await tab.history('a')).toEqual([milk, null])
  expect(await cached()).toEqual([bobs])
  await untilStored(tab, 'Secret', 'bob')
  expect(await logText(tab, 'bob')).not.toContain('Milk')
})

test('a switch empties the query cache of a collection that is not syncing', async ({ server, context, open }) => {
  const signIn = await withSessions(server, context)
  const tab = await open(async () => {
    await app.start({ collections: [] })
    await app.queryClient.prefetchQuery({ queryKey: ['todos'], queryFn: () => app.getJson('/api/todos') })
    app.collection('todos', { options: { staleTime: Number.POSITIVE_INFINITY }, watch: false })
  })
  await signIn('bob')
  await setUser(tab, 'bob')
  expect(await tab.evaluate(() => todos.preload().then(() => todos.has('a')))).toBe(false)
  await tab.shows([bobs])
})

test('a commit that a source began for the earlier user is dropped', async ({ open }) => {
  const tab = await open({ source: 'manual' })
  await tab.evaluate(async (row) => {
    const earlier = app.feed
    earlier.begin()
    earlier.write({ type: 'insert', value: row })
    await outbox.setUser('bob')
    earlier.commit()
    earlier.list([row])
    app.feed.say([{ type: 'insert', value: { id: 'z' } }])
  }, milk)
  await tab.shows([{ id: 'z' }])
  expect(await tab.history('a')).toEqual([])
})

test('writes around a switch belong to the user who made them', ONE_VERSION, async ({ server, open }) => {
  const wasm = server.hold('GET /outbox.wasm')
  const tab = await open({ wait: false })
  await tab.evaluate(
    ([first, second]) => {
      app.track(todos.insert(first))
      outbox.setUser('bob')
      app.track(todos.insert(second))
    },
    [milk, eggs],
  )
  expect(await tab.rows()).toEqual([pending(eggs)])
  wasm.release()
  expect(await tab.outcome(1)).toBe('delivered')
  expect(await tab.rows()).toEqual([eggs])
  await setUser(tab, 'ann')
  await tab.flush()
  expect(server.writes.map(({ user, body }) => [user, body])).toEqual([
    ['bob', eggs],
    ['ann', milk],
  ])
})

test('names and users may hold any characters, and never run together', ONE_VERSION, async ({ server, open }) => {
  const owners = [
    ['app', null],
    ['app', 'null'],
    ['app', ''],
    ['a","b', 'c'],
    ['a', 'b","c'],
    ['-\u0000\u001f/..', 'Zoë 🙂\r\nX-Injected: 1'],
    ['app', '\ud800'],
    ['app', '\ud801'],
  ]
  const tab = await open({ collections: [] })
  // Lone surrogates reach the page only as JSON escapes.
  const shown = await tab.evaluate(async (text) => {
    const connectivity = { isOnline: () => false, subscribe: () => () => {} }
    const shown = []
    for (const [id, [name, user]] of JSON.parse(text).entries()) {
      await outbox.close()
      await app.start({ name, user, connectivity, source: 'manual' })
      await app.insert({ id })
    }
    for (const [name, user] of JSON.parse(text)) {
      await outbox.close()
      await app.start({ name, user, source: 'manual' })
      await outbox.flush()
      shown.push([...todos.keys()])
    }
    return shown
  }, JSON.stringify(owners))
  expect(shown).toEqual(owners.map((_, id) => [id]))
  expect(server.writes.map(({ user }) => user)).toEqual(owners.map(([, user]) => user?.toWellFormed()))
})

test("another name's user stops nothing", ONE_VERSION, async ({ open }) => {
  const [tab] = await openPair(open)
  await open({ name: 'other', user: 'bob' })
  expect(await tab.outcome(await tab.insert(milk))).toBe('delivered')
})
