// What a page shows before its wasm runs.
import { logText, untilPreviewed, untilStored } from '../e2e/harness/log.js'
import { eggs, milk, pending, rice, serveIncrementally } from '../e2e/harness/rows.js'
import { cutOff, eventually, expect, test } from './support.js'

/** Stops the page's timers, so that whatever shows has not come with the wasm being late. */
const stopTime = (context) => context.addInitScript('globalThis.setTimeout = () => 0')

const rowsOnceReady = (tab) => tab.evaluate(() => todos.preload().then(() => app.rows()))

test('a first visit shows its source’s rows at once', async ({ server, context, openEarly }) => {
  server.put('todos', milk)
  await stopTime(context)
  for (const source of ['query', 'sync']) {
    const tab = await openEarly({ source })
    expect(await rowsOnceReady(tab)).toEqual([milk])
  }
})

test('a first visit’s failure reaches the app as it does with the wasm', async ({ server, openEarly }) => {
  server.refuse('GET /api/todos', { status: 403, times: 100 })
  const tab = await openEarly()
  await eventually(() => server.received('GET /api/todos')).not.toEqual([])
  tab.wasm.release()
  expect(await tab.evaluate(() => todos.preload().catch(({ status }) => status))).toBe(403)
})

test('stored rows show with what was delivered, is unsent or has failed, and the wasm changes none', async ({
  server,
  open,
  openEarly,
}) => {
  server.serverIds = ['todos']
  server.put('todos', milk, eggs, rice, { id: 'gone' })
  const first = await open()
  await untilStored(first, 'gone')
  server.remove('todos', 'gone')
  await first.refetch()
  server.hold('GET /api/todos', { times: 100 })
  server.refuse('PATCH /api/todos/c')
  await first.outcome(await first.insert({ id: 'temp_new', title: 'New' }))
  await first.outcome(await first.update('a', { title: 'Tea' }))
  await first.outcome(await first.update('c', { title: 'Refused' }))
  await first.restart(cutOff)
  await first.evaluate(() => app.update('b', { due: Temporal.PlainDate.from('2027-01-07') }))
  await untilPreviewed(first)
  await first.close()

  const tab = await openEarly()
  const look = () =>
    tab.evaluate(async () => {
      await todos.preload()
      const { currentKey, stableKey, stateOf } = todos.utils
      const rows = app.rows().map(({ due, ...row }) => (due ? { ...row, year: due.year } : row))
      return { rows, keys: [currentKey('temp_new'), stableKey(1001)], states: ['a', 'c'].map(stateOf) }
    })
  const expected = {
    rows: [{ id: 1001, title: 'New' }, { ...milk, title: 'Tea' }, pending(eggs, { year: 2027 }), rice],
    keys: [1001, 'temp_new'],
    states: ['synced', 'failed'],
  }
  expect(await look()).toEqual(expected)
  expect(await tab.evaluate(() => todos.utils.stateOf('b'))).toBe('saved')

  server.hold('PATCH /api/todos/b')
  const changes = (await tab.changes()).length
  tab.wasm.release()
  await tab.reaches({ ready: true })
  expect(await look()).toEqual(expected)
  expect(await tab.changes()).toHaveLength(changes)
})

test('they can be edited and refetched, and stay if the wasm never comes', async ({ server, open, openEarly }) => {
  server.put('todos', milk, eggs)
  const first = await open()
  await untilPreviewed(first)
  await first.close()

  server.setDown(true)
  const tab = await openEarly()
  expect(await rowsOnceReady(tab)).toEqual([milk, eggs])
  await tab.update('a', { done: true })
  tab.wasm.release({ status: 404 })
  expect(await tab.outcome(0)).toMatchObject({ code: 'wasm' })
  expect(await tab.rows()).toEqual([pending(milk, { done: true }), eggs])

  server.setDown(false)
  server.remove('todos', 'b')
  await tab.refetch()
  expect(await tab.rows()).toEqual([pending(milk, { done: true })])
})

test('a source with a cursor shows its rows, and resumes once the wasm is up', async ({ server, open, openEarly }) => {
  serveIncrementally(server)
  const rows = Array.from({ length: 6000 }, (_, at) => ({ id: at, _u: at + 1 }))
  for (const row of rows) server.put('todos', row)
  const first = await open({ source: 'incremental' })
  await untilPreviewed(first)
  await first.close()

  const tab = await openEarly({ source: 'incremental' })
  const size = await tab.evaluate(() => todos.preload().then(() => todos.size))
  tab.wasm.release()
  expect(size).toBe(rows.length)
  await eventually(() => server.received('GET /api/todos').map(({ query }) => query.after)).toEqual([undefined, '6000'])
})

test('none shows that is out of date, of another query or user, or wiped', async ({ server, open, openEarly }) => {
  const secret = { id: 'z', title: 'Secret' }
  server.put('todos', secret)
  const first = await open()
  await first.outcome(await first.update('z', { title: 'Secret, edited' }))
  await untilPreviewed(first)
  await first.close()
  server.hold('GET /api/todos', { times: 100 })

  /** The inbox saves a write only after it has looked for a preview. */
  async function rowsBeside(options, collection = {}) {
    const tab = await openEarly({ collections: [], ...options })
    await tab.evaluate(async (given) => {
      app.collection('todos', given)
      await app.save(app.collection('lists').insert({ id: crypto.randomUUID() }))
    }, collection)
    const rows = await tab.rows()
    await tab.close()
    return rows
  }
  async function renew() {
    const tab = await open(cutOff)
    await untilPreviewed(tab)
    return tab
  }
  for (const others of [[{ user: 'bob' }], [{}, { options: { queryKey: ['other'] } }]]) {
    expect(await rowsBeside(...others)).toEqual([])
  }
  expect(await rowsBeside({}), 'after a write that no tab has read').toEqual([])
  await (await renew()).close()
  expect(await rowsBeside({})).toHaveLength(1)

  const last = await renew()
  await last.evaluate(() => outbox.reset({ keepUnsent: true }))
  expect(await logText(last)).not.toContain('Secret')
})

test('none shows to a page of another data version', async ({ server, open, openEarly }) => {
  server.put('todos', milk)
  const first = await open()
  await untilPreviewed(first)
  await first.close()
  server.hold('GET /api/todos', { times: 100 })
  const tab = await openEarly({ version: 2 })
  await tab.insert(eggs)
  expect(await tab.rows()).toEqual([pending(eggs)])
})

test('stored rows leave a page with no wasm when their user signs out elsewhere', async ({
  server,
  open,
  openEarly,
}) => {
  server.put('todos', milk)
  const running = await open()
  await untilPreviewed(running)
  const tab = await openEarly()
  await tab.shows([milk])
  server.remove('todos', 'a')
  await running.evaluate(() => outbox.reset({ keepUnsent: true }).then(() => outbox.setUser(null)))
  await tab.shows([])
})

test('the guest’s rows do not show once someone has signed in, and are wiped', async ({ server, open, openEarly }) => {
  server.put('todos', milk)
  const guest = await open({ user: null })
  await guest.outcome(await guest.update('a', { title: 'Secret' }))
  await untilPreviewed(guest, 'todos', null)
  await guest.close()
  server.hold('GET /api/todos', { times: 100 })

  const tab = await openEarly({ user: null })
  await tab.shows([{ ...milk, title: 'Secret' }])
  await tab.evaluate(() => void outbox.setUser('ann'))
  await tab.insert(eggs)
  await tab.restart()
  await tab.insert(rice)
  expect(await tab.rows()).toEqual([pending(rice)])
  await tab.close()

  const signedIn = await open(cutOff)
  await eventually(() => logText(signedIn, null)).not.toContain('Secret')
})
