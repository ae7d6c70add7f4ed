import { expect, ONE_VERSION, test } from '../harness/fixtures.js'
import { act, bodies, lines, linkTodosToLists, serveBatches } from './support.js'

test.beforeEach(({ server }) => server.put('todos', { id: 'a', title: 'Milk' }))

async function typeInto(enabled) {
  await app.start({ enabled, handlers: { pacing: app.db.debounceStrategy({ wait: 20 }) } })
  const type = (title) => app.track(todos.utils.pacedUpdate('a', (todo) => void Object.assign(todo, { title })))
  globalThis.last = ['T', 'Te', 'Tea'].map(type).at(-1)
  globalThis.atOnce = todos.get('a').title
}

for (const enabled of [true, false]) {
  test.describe(`the same app with enabled: ${enabled}`, () => {
    for (const source of ['query', 'sync']) {
      test(`inserts, updates, deletes and rolls back (${source})`, async ({ server, open }) => {
        const tab = await open({ enabled, source })
        const settle = async (change) => {
          const write = await tab.evaluate(change)
          return [await tab.outcome(write), await tab.rows()]
        }
        const [milk, jam] = [
          { id: 'a', title: 'Milk' },
          { id: 'b', title: 'Jam' },
        ]
        const held = server.hold('POST')
        const write = await tab.evaluate((row) => app.track(todos.insert(row)), jam)
        expect(await held.arrived).toMatchObject({ key: expect.any(String), user: 'ann', body: jam })
        expect(await tab.rows()).toEqual([milk, { ...jam, pending: true }])
        held.release()
        expect([await tab.outcome(write), await tab.rows()]).toEqual(['delivered', [milk, jam]])
        expect(await tab.history('b')).not.toContain(null)

        const rename = () => app.track(todos.update('a', (todo) => void Object.assign(todo, { title: 'Tea' })))
        server.refuse('PATCH')
        const cause = { status: 422, body: { message: 'Refused' } }
        expect(await settle(rename)).toMatchObject([{ name: 'OutboxError', code: 'rejected', cause }, [milk, jam]])
        expect(await settle(rename)).toEqual(['delivered', [{ id: 'a', title: 'Tea' }, jam]])
        expect(await settle(() => app.save(todos.delete('a')))).toEqual(['delivered', [jam]])
        expect(server.rows()).toEqual([jam])
      })
    }

    test("takes the server's key, runs actions, transactions and batches, and passes metadata", async ({
      server,
      open,
    }) => {
      linkTodosToLists(server)
      serveBatches(server)
      server.serverIds = ['lists']
      server.route('POST /api/clear', () => server.remove('todos', 'a'))
      const tab = await open(async (enabled) => {
        await app.start({ enabled, collections: ['lists'] })
        const onBatch = async (writes, { request }) => void (await request('POST', '/api/batch/todos', writes))
        await app.collection('todos', { handlers: { onBatch } }).preload()
        globalThis.clear = outbox.createOfflineAction({
          name: 'clear',
          onMutate: (id) => void (id && todos.delete(id)),
          mutationFn: (_, { request }) => request('POST', '/api/clear'),
        })
      }, enabled)
      await tab.outcome(await tab.insert({ id: await tab.evaluate(() => outbox.tempId()) }, 'lists'))
      expect(await tab.rows('lists')).toEqual([{ id: 1001 }])

      const together = await tab.evaluate(() =>
        app.save(
          app.db.createTransaction({ mutationFn: outbox.mutationFn }).mutate(() => {
            lists.update(1001, (list) => void Object.assign(list, { name: 'Shop' }))
            todos.insert({ id: 'b', listId: 1001 }, { metadata: { via: 'import' } })
          }),
        ),
      )
      expect(await tab.outcome(together)).toBe('delivered')
      expect(server.received('POST /api/batch')[0].body).toMatchObject([{ key: 'b', metadata: { via: 'import' } }])

      for (const id of ['a', undefined]) expect(await tab.outcome(await act(tab, 'clear', id))).toBe('delivered')
      expect(server.received('POST /api/clear')).toHaveLength(2)
      await tab.flush()
      await tab.shows([{ id: 'b', listId: 1001 }])
      await tab.shows([{ id: 1001, name: 'Shop' }], 'lists')
      expect(await tab.status()).toMatchObject({ ready: true, pending: 0, inFlight: 0, failed: 0 })
      expect(await tab.entries()).toEqual([])
    })

    test('pacedUpdate shows each keystroke at once, and sends them as one', async ({ server, open, context }) => {
      const warnings = []
      context.on('console', (message) => message.text().includes('pacing') && warnings.push(message.type()))
      const tab = await open(typeInto, enabled)
      expect(await tab.evaluate(async () => [atOnce, await app.outcome(last)])).toEqual(['Tea', 'delivered'])
      expect(bodies(server.writes)).toEqual([{ title: 'Tea' }])
      await tab.shows([{ id: 'a', title: 'Tea' }])
      expect(warnings).toEqual(enabled ? ['warning'] : [])
    })
  })
}

test(
  'enabled: false touches no wasm, store, lock or channel, and fails offline as plain TanStack DB does',
  ONE_VERSION,
  async ({ server, open, context, setOffline }) => {
    const fetched = []
    context.on('request', (request) => fetched.push(request.url()))
    const tab = await open(async () => {
      globalThis.touched = []
      const watch = (owner, name) => Object.defineProperty(owner, name, { get: () => void touched.push(name) })
      for (const name of ['WebAssembly', 'indexedDB', 'BroadcastChannel']) watch(globalThis, name)
      for (const name of ['locks', 'storage']) watch(navigator, name)
      await app.start({ enabled: false })
    })
    expect(await tab.outcome(await tab.insert({ id: 'b' }))).toBe('delivered')
    await setOffline(true)
    expect(await tab.outcome(await tab.evaluate(() => app.track(todos.delete('a'))))).toMatchObject({
      code: 'rejected',
    })
    await tab.shows(server.rows())
    expect(await tab.evaluate(() => outbox.reset())).toBe(0)
    await tab.evaluate(() => outbox.close())
    expect(await tab.evaluate(() => touched)).toEqual([])
    expect(fetched.filter((url) => url.includes('.wasm'))).toEqual([])
    expect(lines(server.writes)).toEqual(['POST /api/todos'])
  },
)

test("with enabled: false, a delete's 404 in text is delivered only if the row is gone", async ({ server, open }) => {
  const tab = await open({ enabled: false })
  const remove = async () => {
    server.refuse('DELETE', { status: 404, body: '404 page not found' })
    return tab.outcome(await tab.evaluate(() => app.track(todos.delete('a'))))
  }
  expect(await remove()).toMatchObject({ code: 'rejected', cause: { status: 404 } })
  await tab.shows([{ id: 'a', title: 'Milk' }])
  server.remove('todos', 'a')
  const mend = server.refuse('GET /api/todos', { status: 404, times: Number.POSITIVE_INFINITY })
  expect(await remove()).toMatchObject({ code: 'rejected' })
  mend()
  expect(await remove()).toBe('delivered')
  await tab.shows([])
})

test('with enabled: false, a write waits for a promised user', ONE_VERSION, async ({ server, open }) => {
  const tab = await open(async () => {
    const user = new Promise((resolve) => Object.assign(globalThis, { signIn: resolve }))
    await app.start({ enabled: false, user, wait: false })
  })
  const write = await tab.evaluate(() => app.track(todos.insert({ id: 'b' })))
  await tab.evaluate(() => signIn('bob'))
  expect(await tab.outcome(write)).toBe('delivered')
  expect(server.writes).toMatchObject([{ user: 'bob' }])
})
