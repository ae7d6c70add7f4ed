import { eventually, expect, ONE_VERSION, test } from '../harness/fixtures.js'
import { ANY_STORE, bodies, discard, entriesReach, keys, LISTS, linkTodosToLists, retry } from './support.js'

test.beforeEach(({ server }) => server.put('todos', { id: 'a', title: 'Milk' }))

test(
  'entries lists each write with its data, follows it live, and takes no writes',
  ANY_STORE,
  async ({ server, open, setOffline }) => {
    server.put('todos', { id: 'b' })
    const [writer, reader] = [await open(), await open()]
    await reader.evaluate(async () => {
      const query = (q) => q.from({ entry: outbox.entries }).where(({ entry }) => app.db.eq(entry.status, 'pending'))
      globalThis.waiting = app.db.createLiveQueryCollection(query)
      await waiting.preload()
    })
    await setOffline(true)
    await writer.insert({ id: 'c', title: 'Jam' })
    await writer.update('a', { title: 'Tea' })
    await writer.delete('b')
    const common = { status: 'pending', collection: 'todos', attempts: 0, createdAt: expect.any(Number) }
    const entries = await entriesReach(reader, [
      { ...common, op: 'insert', key: 'c', row: { id: 'c', title: 'Jam' } },
      { ...common, op: 'update', key: 'a', changes: { title: 'Tea' } },
      { ...common, op: 'delete', key: 'b' },
    ])
    expect(await writer.entries()).toEqual(entries)
    expect(await reader.evaluate(() => waiting.size)).toBe(3)
    await expect(reader.evaluate((id) => outbox.entries.delete(id), entries[0].id)).rejects.toThrow(/Handler/)
    await setOffline(false)
    await eventually(() => reader.evaluate(() => [waiting.size, outbox.entries.size])).toEqual([0, 0])
  },
)

test(
  'a failed Entry survives a reload, and retry sends it at the tail under a new key',
  ANY_STORE,
  async ({ server, open }) => {
    const tab = await open()
    server.refuse('PATCH', { body: { message: 'Too spicy' } })
    await tab.outcome(await tab.update('a', { title: 'Chili' }))
    expect(await tab.outcome(await tab.update('a', { title: 'Tea' }))).toBe('delivered')
    await tab.restart()
    expect(await tab.status()).toMatchObject({ pending: 0, failed: 1 })
    const error = {
      code: 'rejected',
      status: 422,
      body: { message: 'Too spicy' },
      message: expect.stringContaining('Too spicy'),
    }
    const [entry] = await entriesReach(tab, [{ status: 'failed', changes: { title: 'Chili' }, attempts: 1, error }])
    await tab.shows([{ id: 'a', title: 'Tea' }])

    await retry(tab, entry)
    await tab.flush()
    await tab.shows([{ id: 'a', title: 'Chili' }])
    await entriesReach(tab, [])
    expect(new Set(keys(server.writes)).size).toBe(3)
  },
)

test('retry keeps the key where the server may have applied the write', ANY_STORE, async ({ server, open }) => {
  const tab = await open(async () => {
    let calls = 0
    const onInsert = async ({ row, request }) => {
      const stored = await request('POST', '/api/todos', row)
      if (++calls === 1) throw new TypeError('A bug in the handler')
      return stored
    }
    await app.start({ handlers: { onInsert } })
  })
  expect(await tab.outcome(await tab.insert({ id: 'b' }))).toMatchObject({
    code: 'rejected',
    cause: { name: 'TypeError' },
  })
  await retry(tab, (await tab.entries())[0])
  await tab.flush()
  expect(server.writes.map(({ replayed }) => replayed)).toEqual([false, true])
  await tab.shows(server.rows())
})

test(
  'discard drops a failed Entry or a pending one, and refuses one that has flown',
  ANY_STORE,
  async ({ server, open }) => {
    const [leader, follower] = [await open(), await open()]
    server.refuse('POST')
    await leader.outcome(await leader.insert({ id: 'b' }))
    const held = server.hold('PATCH')
    await leader.update('a', { title: 'Flown' })
    await held.arrived
    const write = await leader.update('a', { title: 'Waiting' })
    const [failed, flown, waiting] = await entriesReach(follower, [
      { status: 'failed' },
      { status: 'in-flight' },
      { status: 'pending' },
    ])

    expect(await discard(follower, flown)).toMatchObject({
      code: 'invalid',
      message: expect.stringContaining('may have it'),
    })
    expect(await discard(follower, { id: 'nonsense' })).toMatchObject({ code: 'invalid' })
    for (const entry of [failed, waiting, waiting]) expect(await discard(follower, entry)).toBeUndefined()
    expect(await leader.outcome(write)).toMatchObject({ code: 'discarded' })
    await leader.shows([{ id: 'a', title: 'Flown', pending: true }])
    held.release()
    await leader.flush()
    await leader.restart()
    expect(await leader.entries()).toEqual([])
    expect(server.rows()).toEqual([{ id: 'a', title: 'Flown' }])
  },
)

test(
  'a refused insert takes what depends on it along, and retry brings all of it back',
  ANY_STORE,
  async ({ server, open }) => {
    linkTodosToLists(server)
    server.serverIds = ['lists']
    const [leader, tab] = [await open(LISTS), await open(LISTS)]
    const held = server.hold('POST /api/lists')
    const list = await tab.evaluate(() => outbox.tempId())
    const parent = await tab.insert({ id: list }, 'lists')
    await held.arrived
    const dependents = [
      await tab.update(list, { name: 'Shop' }, 'lists'),
      await tab.insert({ id: 'b', listId: list }),
      await tab.update('b', { done: true }),
    ]
    held.release({ status: 402 })
    expect(await tab.outcome(parent)).toMatchObject({ code: 'rejected' })
    for (const write of dependents) expect(await tab.outcome(write)).toMatchObject({ code: 'dependency' })
    await leader.shows([], 'lists')
    await leader.shows([{ id: 'a', title: 'Milk' }])
    expect(server.writes).toHaveLength(1)

    const codes = ['rejected', 'dependency', 'dependency', 'dependency']
    const [root] = await entriesReach(
      leader,
      codes.map((code) => ({ status: 'failed', error: { code } })),
    )
    await retry(leader, root)
    await leader.flush()
    await tab.shows([{ id: 1001, name: 'Shop' }], 'lists')
    expect(server.rows()[1]).toEqual({ id: 'b', listId: 1001, done: true })
  },
)

test(
  'a discarded insert takes what depends on it along, and nothing is sent',
  ONE_VERSION,
  async ({ server, open, setOffline }) => {
    const tab = await open(LISTS)
    await setOffline(true)
    const list = await tab.evaluate(() => outbox.tempId())
    await tab.insert({ id: list }, 'lists')
    const child = await tab.update('a', { listId: list })
    await discard(tab, (await tab.entries())[0])
    expect(await tab.outcome(child)).toMatchObject({ code: 'dependency' })
    await setOffline(false)
    await tab.flush()
    await tab.shows([{ id: 'a', title: 'Milk' }])
    expect(server.writes).toEqual([])
  },
)

test(
  'maxAttempts counts throws across a reload, keeps the last error, and does not count a dead network',
  ANY_STORE,
  async ({ server, open }) => {
    const tab = await open(async () => {
      const onUpdate = ({ changes, attempt, request }) => request('PATCH', `/api/todos/a?attempt=${attempt}`, changes)
      await app.start({ maxAttempts: 3, handlers: { onUpdate } })
    })
    server.refuse('PATCH', { body: { message: 'First' } })
    const second = server.hold('PATCH')
    server.refuse('PATCH', { status: 503 })
    server.refuse('PATCH', { body: { message: 'Second' } })
    server.refuse('PATCH', { body: { message: 'Last' } })
    await tab.update('a', { title: 'Tea' })
    await second.arrived
    await entriesReach(tab, [{ attempts: 1, error: { body: { message: 'First' } } }])
    await tab.restart()
    expect(await tab.rows()).toEqual([{ id: 'a', title: 'Tea', pending: true }])
    await entriesReach(tab, [{ status: 'failed', attempts: 3, error: { body: { message: 'Last' } } }])
    expect(server.writes.map(({ query }) => +query.attempt)).toEqual([1, 2, 2, 2, 3])
    expect(new Set(keys(server.writes)).size).toBe(1)
  },
)

test('a write that gets through on a later attempt resolves', ONE_VERSION, async ({ server, open }) => {
  const tab = await open({ maxAttempts: 2 })
  server.refuse('PATCH')
  expect(await tab.outcome(await tab.update('a', { title: 'Tea' }))).toBe('delivered')
  expect(bodies(server.writes)).toEqual([{ title: 'Tea' }, { title: 'Tea' }])
})

test('whatever a handler throws is described, and stops nothing else', ONE_VERSION, async ({ open }) => {
  const tab = await open(async () => {
    const frame = document.body.appendChild(document.createElement('iframe')).contentWindow
    const loop = new Error('Loop')
    const thrown = {
      text: 'Plain text',
      nothing: undefined,
      object: { status: 403, body: { reason: 'no' } },
      foreign: new frame.RangeError('From a frame'),
      loop: Object.assign(loop, { cause: loop, body: loop }),
    }
    const onInsert = ({ key }) => {
      if (key in thrown) throw thrown[key]
    }
    await app.start({ handlers: { onInsert } })
  })
  const causes = {
    text: { message: 'Plain text' },
    nothing: { message: 'undefined' },
    object: { status: 403, body: { reason: 'no' } },
    foreign: { name: 'RangeError', message: 'From a frame' },
    loop: { message: 'Loop' },
  }
  for (const [id, cause] of Object.entries(causes)) {
    expect(await tab.outcome(await tab.insert({ id }))).toMatchObject({ name: 'OutboxError', code: 'rejected', cause })
  }
  expect(await tab.outcome(await tab.insert({ id: 'fine' }))).toBe('delivered')
})
