import { act, bodies, discard, entriesReach, keys, LISTS, linkTodosToLists } from '../e2e/flows/support.js'
import { eventually, expect, ONE_VERSION, openPair, test } from '../e2e/harness/fixtures.js'

const KEEP = { handlers: { keepFailed: true } }
const isBad = ({ body }) => /bad/.test(JSON.stringify(body))
const refuseBad = (server) => server.refuse(isBad, { times: Number.POSITIVE_INFINITY })
const correct = (tab, id, correction) =>
  tab.evaluate((given) => outbox.retry(...given).catch(app.describe), [id, correction])

test('a refused form is corrected, and goes with its children', ONE_VERSION, async ({ server, open, setOffline }) => {
  linkTodosToLists(server)
  server.serverIds = ['lists']
  refuseBad(server)
  const [, tab] = await openPair(open, LISTS)
  await setOffline(true)
  await tab.insert({ id: 'temp_trip', name: 'bad', days: 1 }, 'lists')
  await tab.update('temp_trip', { name: 'bad too' }, 'lists')
  await tab.insert({ id: 'a', listId: 'temp_trip' })
  await setOffline(false)
  await tab.reaches({ failed: 3 })
  await tab.restart()
  const [{ id }] = await tab.entries()

  for (const [correction, says] of [
    [{ changes: { id: 'other' } }, 'cannot change the key'],
    [{ payload: 1 }, 'takes changes'],
    [{ change: {} }, 'no option "change"'],
  ]) {
    expect(await correct(tab, id, correction)).toMatchObject({
      code: 'invalid',
      message: expect.stringContaining(says),
    })
  }
  expect(await correct(tab, id, { changes: { name: 'Trip' } })).toBeUndefined()
  await tab.flush()
  expect(server.rows('lists')).toEqual([{ id: 1001, name: 'Trip', days: 1 }])
  expect(server.rows()).toEqual([{ id: 'a', listId: 1001 }])
  expect((await correct(tab, id, { changes: { name: 'Late' } })).message).toContain('is gone')
})

test("an action's corrected payload passes its schema, and has a new key", ONE_VERSION, async ({ server, open }) => {
  server.route('POST /api/notes', () => ({}))
  const [leader, tab] = await openPair(open, async () => {
    const { z } = await app.load('zod')
    await app.start({ onError() {} })
    globalThis.ids = []
    const mutationFn = async (payload, { id, request }) => {
      ids.push(id)
      if (payload.text === 'bad') throw new Error('No')
      await request('POST', '/api/notes', payload)
    }
    const schema = z.object({ text: z.string().trim() })
    globalThis.note = outbox.createOfflineAction({ name: 'note', schema, onMutate() {}, mutationFn })
  })
  await tab.outcome(await act(tab, 'note', { text: 'bad' }))
  const [{ id }] = await tab.entries()
  expect((await correct(tab, id, { payload: { text: 1 } })).message).toContain('payload.text')
  await correct(tab, id, { payload: { text: ' good ' } })
  await tab.flush()
  expect(bodies(server.writes)).toEqual([{ text: 'good' }])
  expect(await leader.evaluate(() => new Set(ids).size)).toBe(2)
})

test('a correction does not repeat a request that has succeeded', ONE_VERSION, async ({ server, open }) => {
  server.route(/^POST \/api\/(orders|notes)/, (request) => (isBad(request) ? { status: 422 } : {}))
  const tab = await open(async () => {
    await app.start()
    const mutationFn = async ({ text }, { request }) => {
      await request('POST', '/api/orders', {})
      await request('POST', '/api/notes', { text })
    }
    globalThis.order = outbox.createOfflineAction({ name: 'order', onMutate() {}, mutationFn })
  })
  await tab.outcome(await act(tab, 'order', { text: 'bad' }))
  const [{ id }] = await tab.entries()
  await correct(tab, id, { payload: { text: 'good' } })
  await tab.flush()
  const [order, note, orderAgain, noteAgain] = keys(server.writes)
  expect(orderAgain).toBe(order)
  expect(noteAgain).not.toBe(note)
  expect(bodies(server.writes).at(-1)).toEqual({ text: 'good' })
})

test('keepFailed shows a refused write until it is edited or discarded', async ({ server, open }) => {
  refuseBad(server)
  server.put('todos', { id: 'a', title: 'Milk' })
  const [leader, tab] = await openPair(open, KEEP)
  await tab.update('a', { title: 'bad' })
  expect((await tab.outcome(await tab.insert({ id: 'b', title: 'bad', done: true }))).code).toBe('rejected')
  await tab.reaches({ failed: 2 })
  await tab.restart()
  const kept = [
    { id: 'a', title: 'bad', pending: true },
    { id: 'b', title: 'bad', done: true, pending: true },
  ]
  await tab.shows(kept)
  await leader.shows(kept)

  expect(await tab.outcome(await tab.update('b', { title: 'Eggs' }))).toBe('delivered')
  await discard(tab, (await tab.entries())[0])
  const mended = [
    { id: 'a', title: 'Milk' },
    { id: 'b', title: 'Eggs', done: true },
  ]
  await leader.shows(mended)
  await tab.shows(mended)
  expect(server.rows()).toEqual(mended)
})

test(
  'typing while the server refuses makes one failure, with the whole text',
  ONE_VERSION,
  async ({ server, open }) => {
    server.put('todos', { id: 'a', title: '' })
    const held = server.hold('PATCH')
    server.refuse('PATCH', { times: Number.POSITIVE_INFINITY })
    const [, tab] = await openPair(open, KEEP)
    const type = (letter) => tab.evaluate((next) => app.update('a', { title: todos.get('a').title + next }), letter)
    await type('h')
    await held.arrived
    await type('e')
    held.release({ status: 422 })
    await tab.reaches({ failed: 2 })
    for (const letter of 'llo') await type(letter)
    await tab.reaches({ failed: 5 })
    expect(new Set((await tab.entries()).map(({ group }) => group)).size).toBe(1)
    expect(server.writes.at(-1).body).toEqual({ title: 'hello' })
    expect(await tab.rows()).toEqual([{ id: 'a', title: 'hello', pending: true }])
  },
)

test('undo takes back all of a transaction, or none', async ({ server, open, setOffline }) => {
  const [leader, tab] = await openPair(open)
  const undo = (write) => tab.evaluate((number) => outbox.undo(app.transactions[number]), write)
  expect(await tab.evaluate(() => outbox.undo(app.transactions[app.track(todos.insert({ id: 'now' }))]))).toBe(true)

  await setOffline(true)
  const waiting = await tab.insert([{ id: 'a' }, { id: 'b' }])
  await leader.reaches({ pending: 2 })
  expect(await undo(waiting)).toBe(true)
  expect((await tab.outcome(waiting)).code).toBe('discarded')
  await leader.shows([])

  const held = server.hold('POST')
  const flown = await tab.insert([{ id: 'temp_c' }, { id: 'temp_d' }])
  await setOffline(false)
  await held.arrived
  expect(await undo(flown)).toBe(false)
  held.release()
  expect(await tab.outcome(flown)).toBe('delivered')
  expect(await undo(flown)).toBe(false)
  await tab.restart()
  expect(await tab.entries()).toEqual([])
  expect(bodies(server.writes)).toEqual([{ id: 'temp_c' }, { id: 'temp_d' }])
})

for (const enabled of [true, false]) {
  test(`onError gets what a handler threw, with enabled: ${enabled}`, ONE_VERSION, async ({ open }) => {
    const start = (on) => {
      globalThis.bug = new TypeError('row.tags is undefined')
      globalThis.told = []
      const onError = (error, entry) => told.push({ isSame: error === bug, entry })
      return app.start({ enabled: on, onError, handlers: { onInsert: () => Promise.reject(bug) } })
    }
    const sender = await open(start, enabled)
    if (enabled) await sender.reaches({ leader: true })
    const writer = enabled ? await open(start, enabled) : sender
    await writer.evaluate(() => app.outcome(app.track(todos.insert({ id: 'a' }))))
    const entry = { status: 'failed', collection: 'todos', key: 'a', row: { id: 'a' }, error: { name: 'TypeError' } }
    await eventually(() => sender.evaluate(() => told)).toMatchObject([{ isSame: true, entry }])
  })
}

test("with no onError a handler's bug is logged, and a refusal is not", ONE_VERSION, async ({ server, open }) => {
  server.refuse('POST')
  server.put('todos', { id: 'a' })
  const tab = await open(() => {
    globalThis.logged = []
    console.error = (error) => logged.push(error.stack)
    return app.start({ handlers: { onUpdate: ({ changes }) => changes.tags.join() } })
  })
  await tab.outcome(await tab.insert({ id: 'b' }))
  await tab.outcome(await tab.update('a', { title: 'Tea' }))
  expect(await tab.evaluate(() => logged)).toEqual([expect.stringMatching(/TypeError.*join.*onUpdate/s)])
})

test('migrate drops an Entry with null', ONE_VERSION, async ({ server, open, setOffline }) => {
  const tab = await open()
  await setOffline(true)
  await tab.insert([{ id: 'old' }, { id: 'kept' }])
  await tab.restart(() => app.start({ version: 2, migrate: (entry) => (entry.key === 'old' ? null : entry) }))
  await entriesReach(tab, [{ key: 'kept' }])
  await setOffline(false)
  await tab.flush()
  expect(server.rows()).toEqual([{ id: 'kept' }])
})
