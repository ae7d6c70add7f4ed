import { expect, ONE_VERSION, test } from '../harness/fixtures.js'
import { ANY_STORE, bodies, LISTS, linkTodosToLists, refused } from './support.js'

test.beforeEach(({ server }) => {
  linkTodosToLists(server)
  server.put('todos', { id: 'a', count: 0 })
})

test(
  'mutationFn stores a transaction over two collections together, once it commits',
  ANY_STORE,
  async ({ server, open, setOffline }) => {
    const [tab, other] = [await open(LISTS), await open(LISTS)]
    await setOffline(true)
    await tab.evaluate(() => {
      globalThis.transaction = app.db.createTransaction({ mutationFn: outbox.mutationFn, autoCommit: false })
      transaction.mutate(() => lists.insert({ id: 'shop' }))
      transaction.mutate(() => todos.insert({ id: 'b', listId: 'shop' }))
      transaction.mutate(() => todos.update('a', (todo) => void todo.count++))
    })
    const hopeful = [
      { id: 'a', count: 1, pending: true },
      { id: 'b', listId: 'shop', pending: true },
    ]
    expect(await tab.rows()).toEqual(hopeful)
    expect(await tab.entries()).toEqual([])
    const write = await tab.evaluate(() => {
      transaction.commit()
      return app.save(transaction)
    })
    await other.shows(hopeful)
    expect(await other.evaluate(() => [...new Set(app.statuses.map(({ pending }) => pending))])).toEqual([0, 3])
    await setOffline(false)
    expect(await tab.outcome(write)).toBe('delivered')
    expect([server.writes.length, refused(server)]).toEqual([3, []])
  },
)

test(
  'a transaction waits for all its rows, and only the refused ones roll back',
  ANY_STORE,
  async ({ server, open }) => {
    const tab = await open(LISTS)
    server.refuse('PATCH')
    const held = server.hold('POST /api/lists')
    const write = await tab.evaluate(() =>
      app.save(
        app.db.createTransaction({ mutationFn: outbox.mutationFn }).mutate(() => {
          todos.update('a', (todo) => void todo.count++)
          lists.insert({ id: 'shop' })
        }),
      ),
    )
    await tab.reaches({ failed: 1, inFlight: 1 })
    expect(await tab.state(write)).toBe('persisting')
    held.release()
    expect(await tab.outcome(write)).toMatchObject({ code: 'rejected' })
    await tab.shows([{ id: 'shop' }], 'lists')
    await tab.shows([{ id: 'a', count: 0 }])
  },
)

test('a transaction that is rolled back, or has a bad row or a foreign collection, stores nothing', async ({
  server,
  open,
}) => {
  const tab = await open()
  const outcomes = await tab.evaluate(async () => {
    const foreign = app.db.createCollection(app.sources.query('foreign'))
    const run = (end, more) => {
      const transaction = app.db.createTransaction({ mutationFn: outbox.mutationFn, autoCommit: false })
      transaction.mutate(() => [todos.insert({ id: 'b' }), more?.()])
      const write = app.track(transaction)
      Promise.resolve(transaction[end]()).catch(() => {})
      return app.outcome(write).then(
        (outcome) => outcome.code,
        () => 'rolled back',
      )
    }
    return [
      await run('commit', () => todos.insert({ id: 'c', call() {} })),
      await run('commit', () => foreign.insert({ id: 'c' })),
      await run('rollback').then(() => todos.has('b')),
    ]
  })
  expect(outcomes).toEqual(['invalid', 'invalid', false])
  await tab.flush()
  await tab.shows([{ id: 'a', count: 0 }])
  expect(server.writes).toEqual([])
})

test(
  'metadata is stored with its write, reaches the handler after a reload, and stops the Fold',
  ANY_STORE,
  async ({ server, open, setOffline }) => {
    const tab = await open(async () => {
      const onUpdate = ({ changes, metadata, request }) => {
        globalThis.seen = [...(globalThis.seen ?? []), metadata]
        return request('PATCH', '/api/todos/a', changes)
      }
      await app.start({ handlers: { onUpdate } })
    })
    const noted = { reason: 'typo', at: new Date(1e12) }
    await setOffline(true)
    await tab.evaluate((metadata) => {
      const count = (config = {}) => todos.update('a', config, (todo) => void todo.count++)
      count()
      count()
      count({ metadata })
      count()
      return app.save(
        app.db.createTransaction({ mutationFn: outbox.mutationFn, metadata: { shared: true } }).mutate(count),
      )
    }, noted)
    await tab.restart()
    await setOffline(false)
    await tab.flush()
    expect(bodies(server.writes)).toEqual([2, 3, 4, 5].map((count) => ({ count })))
    expect(await tab.evaluate(() => seen)).toEqual([undefined, noted, undefined, { shared: true }])
  },
)

test(
  'text that looks like a date stays text, and a class instance is refused by name',
  ONE_VERSION,
  async ({ open, setOffline }) => {
    const tab = await open()
    await setOffline(true)
    const at = new Date(1e12)
    const row = { id: 'b', at, text: at.toISOString(), nested: { text: at.toISOString() } }
    await tab.insert(row)
    const refusal = await tab.evaluate(() => {
      const metadata = { due: new Intl.Locale('en') }
      return app.outcome(app.track(todos.insert({ id: 'c' }, { metadata })))
    })
    expect(refusal).toMatchObject({ code: 'invalid', message: expect.stringMatching(/metadata\.due.*Locale/) })
    await tab.restart()
    expect((await tab.entries()).map((entry) => entry.row)).toEqual([row])
  },
)
