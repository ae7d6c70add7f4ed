import { eventually, expect, ONE_VERSION, test } from '../harness/fixtures.js'
import { ANY_STORE, act, bodies, entriesReach, LISTS, lines, overtake } from './support.js'

async function withActions(options) {
  await app.start(options)
  const post = (name) => (payload, flight) => flight.request('POST', `/api/${name}`, payload)
  globalThis.complete = outbox.createOfflineAction({
    name: 'complete',
    onMutate: ({ ids }) => {
      for (const id of ids) todos.update(id, (todo) => void Object.assign(todo, { done: true }))
    },
    mutationFn: post('complete'),
  })
  globalThis.notify = outbox.createOfflineAction({ name: 'notify', onMutate() {}, mutationFn: post('notify') })
  globalThis.chat = outbox.createOfflineAction({
    name: 'chat',
    lane: ({ room }) => room,
    onMutate() {},
    mutationFn: post('chat'),
  })
}

test.beforeEach(({ server }) => {
  server.put('todos', { id: 'a', done: false }, { id: 'b', done: false })
  server.route('POST /api/complete', ({ body }) => {
    for (const row of server.rows())
      if (body.ids.includes(row.id)) server.put('todos', { ...row, done: true, by: 'ann' })
  })
  server.route(/POST \/api\/(notify|chat)/, () => {})
})

for (const source of ['query', 'sync']) {
  test(
    `an action's effects show in every tab and after a reload, then give way without a flicker (${source})`,
    ANY_STORE,
    async ({ server, open, setOffline }) => {
      const first = await open(withActions, { source })
      const second = await open(withActions, { source })
      await setOffline(true)
      const write = await act(second, 'complete', { ids: ['a', 'b'] })
      const hopeful = ['a', 'b'].map((id) => ({ id, done: true, pending: true }))
      await first.shows(hopeful)
      await first.restart()
      await first.shows(hopeful)
      expect(await first.entries()).toMatchObject([{ action: 'complete', payload: { ids: ['a', 'b'] } }])

      await setOffline(false)
      expect(await second.outcome(write)).toBe('delivered')
      for (const tab of [first, second]) {
        await tab.shows(['a', 'b'].map((id) => ({ id, done: true, by: 'ann' })))
        const done = (await tab.history('a')).map((row) => row?.done)
        expect(new Set(done.slice(done.indexOf(true)))).toEqual(new Set([true]))
      }
      expect(lines(server.writes)).toEqual(['POST /api/complete'])
    },
  )

  test(`a row that an action inserts under a temp id gives way to the server's (${source})`, async ({
    server,
    open,
  }) => {
    server.route('POST /api/copy', () => server.put('todos', { id: 'c', title: 'Copy' }))
    const tab = await open({ source })
    const write = await tab.evaluate(() => {
      const copy = outbox.createOfflineAction({
        name: 'copy',
        onMutate: () => void todos.insert({ id: outbox.tempId(), title: 'Copy' }),
        mutationFn: (_, { request }) => request('POST', '/api/copy'),
      })
      const transaction = copy()
      globalThis.sizes = new Set()
      todos.subscribeChanges(() => sizes.add(todos.size), { includeInitialState: true })
      return app.track(transaction)
    })
    expect(await tab.outcome(write)).toBe('delivered')
    await tab.shows(server.rows())
    expect(await tab.evaluate(() => Math.min(...sizes))).toBe(3)
  })
}

for (const library of ['zod', 'valibot']) {
  test(
    `a ${library} schema refuses a bad payload by name, and its output is what is sent`,
    ONE_VERSION,
    async ({ server, open }) => {
      const tab = await open()
      const refusal = await tab.evaluate(async (name) => {
        const v = await app.load(name)
        const fields =
          name === 'zod'
            ? { to: v.string().trim(), times: v.number().default(1) }
            : { to: v.pipe(v.string(), v.trim()), times: v.optional(v.number(), 1) }
        globalThis.mutated = []
        globalThis.notify = outbox.createOfflineAction({
          name: 'notify',
          schema: v.object(fields),
          onMutate: (payload) => void mutated.push(payload),
          mutationFn: (payload, { request }) => request('POST', '/api/notify', payload),
        })
        try {
          notify({ to: 7 })
        } catch (error) {
          return app.describe(error)
        }
      }, library)
      expect(refusal).toMatchObject({ code: 'invalid', message: expect.stringContaining('payload.to') })
      expect(await tab.outcome(await act(tab, 'notify', { to: ' bob ' }))).toBe('delivered')
      expect(bodies(server.writes)).toEqual([{ to: 'bob', times: 1 }])
      expect(await tab.evaluate(() => mutated)).toEqual([{ to: 'bob', times: 1 }])
    },
  )
}

test(
  'an action that changes nothing on screen is still stored, sent and awaited',
  ANY_STORE,
  async ({ server, open }) => {
    const tab = await open(withActions)
    const held = server.hold('POST /api/notify')
    const write = await act(tab, 'notify', { to: 'bob' })
    expect((await held.arrived).body).toEqual({ to: 'bob' })
    expect(await tab.state(write)).toBe('persisting')
    held.release()
    expect(await tab.outcome(write)).toBe('delivered')
  },
)

test(
  'an action that is not registered yet stays pending, and goes when it is',
  ANY_STORE,
  async ({ server, open, setOffline }) => {
    const tab = await open(withActions)
    await setOffline(true)
    await act(tab, 'notify', { to: 'bob' })
    await tab.restart({})
    await setOffline(false)
    await overtake(tab)
    await entriesReach(tab, [{ action: 'notify', status: 'pending', attempts: 0 }])
    await tab.evaluate(() => {
      const mutationFn = (payload, { request }) => request('POST', '/api/notify', payload)
      outbox.createOfflineAction({ name: 'notify', onMutate() {}, mutationFn })
    })
    await tab.flush()
    expect(bodies(server.received('POST /api/notify'))).toEqual([{ to: 'bob' }])
  },
)

test(
  'calls of an action go one at a time and unfolded, and its Lanes side by side',
  ONE_VERSION,
  async ({ server, open }) => {
    const tab = await open(withActions)
    const held = server.hold('POST /api/chat')
    for (const text of ['one', 'two', 'two']) await act(tab, 'chat', { room: 'red', text })
    await held.arrived
    expect(await tab.outcome(await act(tab, 'chat', { room: 'blue', text: 'other' }))).toBe('delivered')
    held.release()
    await tab.flush()
    expect(server.writes.map(({ body }) => body.text)).toEqual(['one', 'other', 'two', 'two'])
  },
)

test('an action and the rows that it touches keep their order, both ways', ANY_STORE, async ({ server, open }) => {
  const tab = await open(withActions, LISTS)
  const [before, action] = [server.hold('PATCH /api/todos/a'), server.hold('POST /api/complete')]
  await tab.update('a', { title: 'Before' })
  await act(tab, 'complete', { ids: ['a'] })
  await tab.update('a', { done: false })
  await overtake(tab, 'x', 'lists')
  before.release()
  await action.arrived
  await overtake(tab, 'y', 'lists')
  action.release()
  await tab.flush()
  const [edit, other] = ['PATCH /api/todos/a', 'POST /api/lists']
  expect(lines(server.writes)).toEqual([edit, other, 'POST /api/complete', other, edit])
  expect(server.rows()[0]).toEqual({ id: 'a', title: 'Before', done: false, by: 'ann' })
})

test(
  'a refused action rolls back in every tab, also where its effects came from the store',
  ANY_STORE,
  async ({ server, open }) => {
    const first = await open(withActions)
    const held = server.hold('POST /api/complete')
    const write = await act(first, 'complete', { ids: ['a'] })
    const second = await open(withActions)
    expect((await second.rows())[0]).toEqual({ id: 'a', done: true, pending: true })
    held.release({ status: 403, body: { message: 'Not yours' } })
    expect(await first.outcome(write)).toMatchObject({ code: 'rejected', cause: { status: 403 } })
    for (const tab of [first, second]) await tab.shows(server.rows())
  },
)

test('an onMutate that throws leaves nothing on screen or in the store', async ({ server, open }) => {
  const tab = await open(withActions)
  await expect(act(tab, 'complete', { ids: ['a', 'missing'] })).rejects.toThrow(/missing/)
  await tab.shows(server.rows())
  expect(await tab.outcome(await tab.update('a', { title: 'Later' }))).toBe('delivered')
  expect(bodies(server.writes)).toEqual([{ title: 'Later' }])
  await tab.shows(server.rows())
})

test('a plain createOptimisticAction stays online-only', async ({ server, open, setOffline }) => {
  const tab = await open(async () => {
    await app.start()
    globalThis.rename = app.db.createOptimisticAction({
      onMutate: (title) => void todos.update('a', (todo) => void Object.assign(todo, { title })),
      mutationFn: async (title) => {
        const headers = { 'content-type': 'application/json' }
        await fetch('/api/todos/a', { method: 'PATCH', headers, body: JSON.stringify({ title }) })
        await todos.utils.refetch()
      },
    })
  })
  const rename = (title) => tab.evaluate((text) => app.track(rename(text)), title)
  const held = server.hold('PATCH')
  const write = await rename('Online')
  await held.arrived
  expect((await tab.rows())[0]).toMatchObject({ title: 'Online', pending: true })
  expect(await tab.entries()).toEqual([])
  held.release()
  expect(await tab.outcome(write)).toBe('delivered')
  await tab.shows(server.rows())
  expect((await tab.history('a')).slice(1).map(({ title }) => title)).not.toContain(undefined)

  await setOffline(true)
  expect(await tab.outcome(await rename('Offline'))).toMatchObject({ name: 'TypeError' })
  await eventually(() => tab.rows()).toEqual(server.rows())
  expect(await tab.entries()).toEqual([])
})
