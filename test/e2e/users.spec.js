import { howReadyEnds, tryInsert } from './faults/support.js'
import { eventually, expect, ONE_VERSION, openPair, test } from './harness/fixtures.js'
import { logText, untilStored } from './harness/log.js'
import { eggs, milk, pending, SOURCES } from './harness/rows.js'
import { cachedRows } from './query-cache.js'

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

for (const syncMode of ['eager', 'on-demand']) {
  test.describe(`what was prefetched for an ${syncMode} query`, () => {
    /** Adds `prefetch`, and `read`, which makes the collection if need be and resolves with its keys. */
    async function start(syncMode) {
      await app.start({ collections: [] })
      const queryKey = ({ where }) => (where ? ['todos', 'some'] : ['todos'])
      const options = { syncMode, queryKey, staleTime: Number.POSITIVE_INFINITY }
      const queryFn = () => app.getJson('/api/todos')
      globalThis.prefetch = () =>
        app.queryClient.prefetchQuery({ queryKey: queryKey({ where: syncMode !== 'eager' }), queryFn })
      globalThis.make = () => app.collection('todos', { options, watch: false })
      globalThis.seen = new Set()
      globalThis.read = async () => {
        const all = (query) => query.from({ todo: app.collections.todos ?? make() })
        globalThis.live = app.db.createLiveQueryCollection((query) =>
          all(query).where(({ todo }) => app.db.gt(todo.id, '')),
        )
        live.subscribeChanges((changes) => changes.map(({ key }) => seen.add(key)))
        await live.preload()
      }
    }

    async function expectOnly(tab, row, user) {
      await tab.shows([row])
      await untilStored(tab, row.title, user)
      expect(await tab.evaluate(() => [...seen])).toEqual([row.id])
      expect(await cachedRows(tab)).toEqual([row])
      expect(await logText(tab, user)).not.toContain((row === bobs ? milk : bobs).title)
    }

    const BEFORE = {
      'its collection is made': () => prefetch(),
      'its collection starts': () => make() && prefetch(),
    }
    for (const [moment, prepare] of Object.entries(BEFORE)) {
      test(`before ${moment} is not the next user's`, async ({ server, context, open }) => {
        const signIn = await withSessions(server, context)
        const tab = await open(start, syncMode)
        await tab.evaluate(prepare)
        await signIn('bob')
        await setUser(tab, 'bob')
        await tab.evaluate(() => read())
        await expectOnly(tab, bobs, 'bob')
      })
    }

    for (const started of [false, true]) {
      test(`and is on its way at a switch is dropped (started: ${started})`, async ({ server, context, open }) => {
        const signIn = await withSessions(server, context)
        const tab = await open(start, syncMode)
        const late = server.hold('GET /api/todos', { applied: true })
        await tab.evaluate(() => void prefetch())
        await late.arrived
        if (started) await tab.evaluate(() => void make().startSyncImmediate())
        await signIn('bob')
        await setUser(tab, 'bob')
        await tab.evaluate(() => void read())
        late.release()
        await expectOnly(tab, bobs, 'bob')
      })
    }

    test('shows at once while the user stays, and is read again', async ({ server, context, open }) => {
      await withSessions(server, context)
      const tab = await open(start, syncMode)
      await tab.evaluate(() => prefetch())
      const again = server.hold('GET /api/todos')
      await tab.evaluate(() => read())
      await tab.shows([milk])
      again.release()
      await untilStored(tab, 'Milk')
    })

    for (const where of ['this', 'another']) {
      test(`does not outlast a reset in ${where} tab`, async ({ server, context, open }) => {
        const signIn = await withSessions(server, context)
        const tab = await open(start, syncMode)
        const resetter = where === 'this' ? tab : await open({ collections: [] })
        await tab.evaluate(() => prefetch())
        server.hold('POST')
        await tab.evaluate(() => app.collection('notes', { source: 'manual' }).preload())
        const write = await tab.insert(eggs, 'notes')
        await signIn('bob')
        await resetter.evaluate(() => outbox.reset())
        expect(await tab.outcome(write)).toMatchObject({ code: 'reset' })
        await tab.evaluate(() => read())
        await expectOnly(tab, bobs, 'ann')
      })
    }

    test("while another user had displaced the tab is not its own user's", async ({ server, context, open }) => {
      const signIn = await withSessions(server, context)
      const tab = await open(start, syncMode)
      await signIn('bob')
      await open({ user: 'bob', collections: [] })
      await tab.reaches({ blocked: 'other-user' })
      await tab.evaluate(() => prefetch().then(() => void read()))
      await signIn('ann')
      await setUser(tab, 'ann')
      await expectOnly(tab, milk, 'ann')
    })

    test("is not for the user of the page's next Outbox", async ({ server, context, open }) => {
      const signIn = await withSessions(server, context)
      const tab = await open(start, syncMode)
      await tab.evaluate(() => prefetch().then(outbox.close))
      await signIn('bob')
      await tab.evaluate(() => app.start({ user: 'bob', collections: [] }).then(read))
      await expectOnly(tab, bobs, 'bob')
    })
  })
}

test.describe('a user who is promised', () => {
  async function start(source) {
    globalThis.session = Promise.withResolvers()
    const wasm = await WebAssembly.compileStreaming(fetch('/outbox.wasm'))
    const { instantiate } = WebAssembly
    const running = new Promise((resolve) => {
      WebAssembly.instantiate = (...given) => instantiate(...given).finally(() => setTimeout(resolve))
    })
    await app.start({ user: session.promise, source, wasm, wait: false })
    app.track(todos.insert({ id: 'b', title: 'Eggs' }))
    await running
  }

  const databases = (tab) => tab.evaluate(async () => (await indexedDB.databases()).map(({ name }) => name))
  const resolveWith = (tab, user) => tab.evaluate((name) => session.resolve(name), user)

  for (const source of SOURCES) {
    test(`has nothing fetched or stored until it resolves, and then owns the writes (${source})`, async ({
      server,
      context,
      open,
    }) => {
      await withSessions(server, context)
      await context.clock.install()
      const tab = await open(start, source)
      await context.clock.runFor(10_000)
      expect(await tab.rows()).toEqual([pending(eggs)])
      expect(await tab.status()).toMatchObject({ ready: false, unsaved: 1 })
      expect([server.requests, await databases(tab)]).toEqual([[], []])

      await resolveWith(tab, 'ann')
      expect(await tab.outcome(0)).toBe('delivered')
      await tab.shows([milk, eggs])
      expect(server.writes.map(({ user }) => user)).toEqual(['ann'])
    })
  }

  const FAULTS = {
    rejects: [() => session.reject(new Error('No session')), 'No session'],
    'resolves with no user': [() => session.resolve({ id: 'ann' }), 'a string, or null'],
  }
  for (const [fault, [settle, reason]] of Object.entries(FAULTS)) {
    test(`and ${fault} fails the start, with nothing stored`, ONE_VERSION, async ({ server, open }) => {
      server.put('todos', milk)
      const tab = await open(start, 'query')
      await tab.evaluate(settle)
      const failure = { code: 'invalid', message: expect.stringContaining(reason) }
      expect([await howReadyEnds(tab), await tab.outcome(0), await tryInsert(tab, bobs)]).toMatchObject(
        Array(3).fill(failure),
      )
      await tab.shows([milk])
      expect([server.writes, await databases(tab)]).toEqual([[], []])
    })
  }

  test('is not waited for by close', ONE_VERSION, async ({ server, open }) => {
    const tab = await open(start, 'query')
    await tab.evaluate(() => outbox.close())
    await resolveWith(tab, 'ann')
    expect([await howReadyEnds(tab), await tab.outcome(0)]).toMatchObject(Array(2).fill({ code: 'closed' }))
    expect([await tab.rows(), server.requests, await databases(tab)]).toEqual([[], [], []])
  })

  test('gives way to a setUser that comes first', ONE_VERSION, async ({ server, open }) => {
    const tab = await open(start, 'query')
    await setUser(tab, 'bob')
    await resolveWith(tab, 'ann')
    expect([await tab.outcome(0), await tryInsert(tab, milk)]).toEqual(['delivered', 'delivered'])
    expect(server.writes.map(({ user }) => user)).toEqual(['bob', 'bob'])
    expect((await databases(tab)).join()).not.toContain('ann')
  })

  test('is the one whom an early logout wipes', ONE_VERSION, async ({ server, open }) => {
    server.setDown(true)
    const tab = await open()
    await tab.insert(milk)
    await tab.restart(start, 'query')
    await tab.evaluate(() => {
      globalThis.loggedOut = Promise.all([outbox.reset(), outbox.setUser(null)])
    })
    await resolveWith(tab, 'ann')
    expect(await tab.evaluate(() => loggedOut)).toEqual([2, undefined])
    expect(await tab.outcome(0)).toMatchObject({ code: 'reset' })
    expect(await tab.rows()).toEqual([])
    for (const user of ['ann', null]) expect(await logText(tab, user)).not.toMatch(/Milk|Eggs/)
  })
})

test.describe("the manual's logOut", () => {
  /** Resolves with whether it asked. The answer is yes. */
  const logOut = (tab) =>
    tab.evaluate(async () => {
      const { pending, inFlight, failed, unsaved } = outbox.status
      await fetch('/api/session', { method: 'DELETE' })
      await outbox.reset()
      await outbox.setUser(null)
      return pending + inFlight + failed + unsaved > 0
    })

  for (const source of SOURCES) {
    test(`leaves no rows that were fetched before the user was known (${source})`, async ({
      server,
      context,
      open,
    }) => {
      const signIn = await withSessions(server, context)
      server.route('DELETE /api/session', () => signIn('nobody'))
      const tab = await open({ source, user: null })
      await untilStored(tab, 'Milk', null)
      await setUser(tab, 'ann')
      await tab.shows([milk])

      server.refuse('GET /api/todos', { status: 401, times: Number.POSITIVE_INFINITY })
      expect(await logOut(tab)).toBe(false)
      expect(await tab.rows()).toEqual([])
      expect(await logText(tab, null)).not.toContain('Milk')
      await signIn('bob')
      await tab.restart()
      expect(await tab.changes()).toEqual([])
    })
  }

  test('asks when the only writes are failed ones', ONE_VERSION, async ({ server, open }) => {
    const tab = await open()
    server.refuse('POST')
    expect(await tab.outcome(await tab.insert(eggs))).toMatchObject({ code: 'rejected' })
    expect(await logOut(tab)).toBe(true)
  })

  test('asks when the only writes are not yet stored', ONE_VERSION, async ({ server, open }) => {
    const wasm = server.hold('GET /outbox.wasm')
    server.route('DELETE /api/session', () => wasm.release())
    const tab = await open({ wait: false })
    await tab.evaluate((row) => app.track(todos.insert(row)), eggs)
    expect(await logOut(tab)).toBe(true)
  })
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
