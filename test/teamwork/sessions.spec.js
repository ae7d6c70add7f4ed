import { bodies, entriesReach, LISTS, linkTodosToLists } from '../e2e/flows/support.js'
import { eventually, expect, ONE_VERSION, openPair, test } from '../e2e/harness/fixtures.js'

async function withToken(options) {
  globalThis.renewals = 0
  const headers = async ({ url, user }) => {
    if (localStorage.token === 'broken') throw Object.assign(new Error('No token'), { status: 400 })
    return { Authorization: localStorage.token ?? 'old', 'X-For': `${user} ${url.pathname}` }
  }
  const onUnauthorized = async () => {
    renewals++
    await globalThis.signedIn
    localStorage.token = 'new'
  }
  const onDelete = ({ key, fetch }) => fetch(`/api/todos/${key}`, { method: 'DELETE', headers: { 'X-For': 'own' } })
  await app.start({ headers, onUnauthorized, handlers: { onDelete }, ...options })
}

function requireToken(server) {
  const isExpired = ({ method, headers }) => method !== 'GET' && headers.authorization !== 'new'
  server.intercept(isExpired, () => ({ status: 401 }))
}

test('one onUnauthorized serves all that met a 401, also from a follower', ONE_VERSION, async ({ server, open }) => {
  requireToken(server)
  const [leader, follower] = await openPair(open, withToken)
  await leader.evaluate(() => {
    globalThis.signedIn = new Promise((resolve) => Object.assign(globalThis, { signIn: resolve }))
  })
  const write = await follower.insert([{ id: 'a' }, { id: 'b' }, { id: 'c' }])
  await follower.reaches({ blocked: 'unauthorized', pending: 3 })
  await leader.evaluate(() => signIn())
  expect(await follower.outcome(write)).toBe('delivered')
  expect(await leader.evaluate(() => renewals)).toBe(1)
  expect(server.writes.at(-1).headers['x-for']).toBe('ann /api/todos')

  expect(await follower.outcome(await follower.delete('a'))).toBe('delivered')
  expect(server.writes.at(-1).headers).toMatchObject({ authorization: 'new', 'x-for': 'own' })
})

test('headers that throw keep the write pending, across a reload', ONE_VERSION, async ({ server, open }) => {
  const tab = await open(withToken)
  await tab.evaluate(() => localStorage.setItem('token', 'broken'))
  await tab.insert({ id: 'a' })
  await entriesReach(tab, [{ error: { code: 'unreachable', message: expect.stringContaining('No token') } }])
  await tab.restart()
  expect(server.writes).toEqual([])
  await tab.evaluate(() => localStorage.setItem('token', 'new'))
  await tab.flush()
  expect(server.rows()).toEqual([{ id: 'a' }])
})

for (const [status, code] of [
  [401, 'unauthorized'],
  [503, 'unreachable'],
]) {
  test(`an edit whose headers threw a ${status} is ${code}, and is compared`, ONE_VERSION, async ({ server, open }) => {
    server.put('todos', { id: 'a', title: 'Milk' })
    const tab = await open(() => {
      const headers = () => {
        if (globalThis.refusal) throw refusal
      }
      return app.start({ headers, handlers: { onConflict: 'merge' } })
    })
    await tab.shows([{ id: 'a', title: 'Milk' }])
    await tab.evaluate((status) => Reflect.set(globalThis, 'refusal', { status }), status)
    await tab.update('a', { title: 'Mine' })
    await entriesReach(tab, [{ error: { code } }])

    server.put('todos', { id: 'a', title: 'Theirs' })
    await tab.evaluate(() => delete globalThis.refusal)
    await tab.flush()
    await entriesReach(tab, [{ error: { code: 'conflict' } }])
    expect(server.writes).toEqual([])
  })
}

test("headers that come after a switch do not send the last user's write", ONE_VERSION, async ({ server, open }) => {
  const [leader, follower] = await openPair(open, () => {
    const token = Promise.withResolvers()
    globalThis.giveToken = token.resolve
    const headers = () => {
      globalThis.isAsked = true
      return token.promise
    }
    return app.start({ headers })
  })
  await follower.insert({ id: 'a' })
  await eventually(() => leader.evaluate(() => globalThis.isAsked)).toBe(true)
  await leader.evaluate(() => outbox.setUser('bob'))
  await leader.evaluate(() => giveToken({}))
  await leader.outcome(await leader.insert({ id: 'b' }))
  expect(server.writes.map(({ user, body }) => [user, body.id])).toEqual([['bob', 'b']])
})

test('credentials apply to each request', ONE_VERSION, async ({ server, open }) => {
  const tab = await open({ credentials: 'omit' })
  await tab.context().addCookies([{ name: 'session', value: '1', url: server.url }])
  await tab.outcome(await tab.insert({ id: 'a' }))
  await tab.restart({})
  await tab.outcome(await tab.insert({ id: 'b' }))
  expect(server.writes.map(({ headers }) => headers.cookie)).toEqual([undefined, 'session=1'])
})

test('with enabled: false a 401 is renewed and sent once more', ONE_VERSION, async ({ server, open }) => {
  requireToken(server)
  const tab = await open(withToken, { enabled: false })
  expect(await tab.outcome(await tab.insert({ id: 'a' }))).toBe('delivered')
  expect(server.writes.map(({ status }) => status)).toEqual([401, 201])
})

test("adopt carries a guest's unsent writes into an account", async ({ server, open, setOffline }) => {
  linkTodosToLists(server)
  server.serverIds = ['lists']
  const [other, tab] = await openPair(open, { ...LISTS, user: null })
  await setOffline(true)
  await other.insert({ id: 'temp_trip', name: 'Trip' }, 'lists')
  await other.insert({ id: 'a', listId: 'temp_trip' })
  await tab.evaluate(() => {
    todos.insert({ id: 'b' })
    return outbox.setUser('ann', { adopt: true })
  })
  expect(await tab.status()).toMatchObject({ pending: 3 })
  await other.reaches({ pending: 0 })
  await other.shows([])

  await tab.restart({ ...LISTS, user: 'ann' })
  await tab.shows([
    { id: 'a', listId: 'temp_trip', pending: true },
    { id: 'b', pending: true },
  ])
  await setOffline(false)
  await eventually(() => server.rows()).toEqual([{ id: 'a', listId: 1001 }, { id: 'b' }])
  await tab.evaluate(() => outbox.setUser('ann', { adopt: true }))
  await tab.flush()
  expect(server.writes.map(({ user }) => user)).toEqual(['ann', 'ann', 'ann'])
})

test('adopt takes the writes of a guest whose wasm was not up yet', ONE_VERSION, async ({ server, open }) => {
  const tab = await open(async () => {
    await app.start({ user: null, wait: false, connectivity: { isOnline: () => !!globalThis.online, subscribe() {} } })
    todos.insert({ id: 'early' })
    await outbox.setUser('ann', { adopt: true })
    globalThis.online = true
  })
  await tab.flush()
  expect(bodies(server.received(({ user }) => user === 'ann'))).toEqual([{ id: 'early' }])
})

test('keepUnsent wipes the rows in every tab, and keeps the writes', async ({ server, open, setOffline }) => {
  server.put('todos', { id: 'a', title: 'Secret' })
  const [leader, follower] = await openPair(open)
  const stored = () => follower.evaluate(async () => JSON.stringify(await app.dump()))
  await eventually(stored).toContain('Secret')
  server.refuse('POST')
  await follower.outcome(await follower.insert({ id: 'refused' }))
  await setOffline(true)
  await follower.insert({ id: 'b' })

  expect(await follower.evaluate(() => outbox.reset({ keepUnsent: true }))).toBe(0)
  expect(await stored()).not.toContain('Secret')
  await leader.shows([{ id: 'b', pending: true }])
  await follower.shows([{ id: 'b', pending: true }])
  await leader.close()
  await follower.restart({ user: 'bob' })
  expect(await follower.rows()).toEqual([])

  await follower.restart({ user: 'ann' })
  expect(await follower.rows()).toEqual([{ id: 'b', pending: true }])
  await setOffline(false)
  await follower.reaches({ pending: 0, inFlight: 0, failed: 1 })
  await follower.shows([{ id: 'a', title: 'Secret' }, { id: 'b' }])
})

test('headers that never come count as a time-out', ONE_VERSION, async ({ server, open }) => {
  const tab = await open(async () => {
    let calls = 0
    const headers = () => (calls++ ? {} : new Promise(() => {}))
    const onInsert = ({ row, request }) => request('POST', '/api/todos', row, { timeout: 100 })
    await app.start({ headers, handlers: { onInsert } })
  })
  expect(await tab.outcome(await tab.insert({ id: 'a' }))).toBe('delivered')
  expect(server.rows()).toEqual([{ id: 'a' }])
})

test(
  'with enabled: false, a write is not sent again if the 401 led to another user',
  ONE_VERSION,
  async ({ server, open }) => {
    server.refuse('POST', { status: 401 })
    const tab = await open(() => app.start({ enabled: false, onUnauthorized: () => outbox.setUser('bob') }))
    const write = await tab.evaluate(() => app.track(todos.insert({ id: 'a' })))
    expect(await tab.outcome(write)).toMatchObject({ cause: { status: 401 } })
    expect(server.writes).toHaveLength(1)
  },
)

test(
  "setUser works as a watcher's callback, which also gets the user before",
  ONE_VERSION,
  async ({ server, open }) => {
    const tab = await open()
    await tab.evaluate(() => outbox.setUser('bob', 'ann'))
    await tab.outcome(await tab.insert({ id: 'a' }))
    expect(server.writes.map(({ user }) => user)).toEqual(['bob'])
  },
)
