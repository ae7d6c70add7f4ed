import { inPage } from '../e2e/faults/support.js'
import { compact, logText, untilPreviewed, untilStored } from '../e2e/harness/log.js'
import { eggs, milk, pending, rice } from '../e2e/harness/rows.js'
import { cutOff, eventually, expect, sent, test } from './support.js'

const bodies = (server) => server.writes.map(({ body }) => body)
const inOrder = { handlers: { fold: false, ordered: true } }

test('a write is saved and counted with no wasm, outlives a reload, and is sent once', async ({
  server,
  openEarly,
}) => {
  const tab = await openEarly()
  await tab.insert(milk)
  await tab.update('a', { done: true })
  expect(await tab.status()).toMatchObject({ ready: false, unsaved: 0, pending: 2 })
  expect(await tab.evaluate(() => todos.utils.stateOf('a'))).toBe('saved')
  await tab.restart()
  await tab.reaches({ ready: false, pending: 2 })
  await tab.insert(eggs)

  tab.wasm.release()
  expect(await tab.outcome(0)).toBe('delivered')
  await tab.shows([{ ...milk, done: true }, eggs])
  expect(server.writes).toHaveLength(2)
  expect(await tab.evaluate(() => todos.utils.stateOf('b'))).toBe('synced')
  const counts = await tab.evaluate(() => app.statuses.map((each) => each.unsaved + each.pending + each.inFlight))
  expect(counts.indexOf(0)).toBeGreaterThan(counts.lastIndexOf(3))
})

test('a write is counted although its tab closed before it could leave a Tally', async ({ open, openEarly }) => {
  const running = await open(cutOff)
  await running.evaluate(() => {
    const { put } = IDBObjectStore.prototype
    IDBObjectStore.prototype.put = function (value, key) {
      return key === 'tally' ? undefined : put.call(this, value, key)
    }
  })
  await running.insert(milk)
  await running.close()
  const early = await openEarly()
  expect(await early.evaluate(() => outbox.reset())).toBe(1)
})

test('a write made later in a running tab does not go first', async ({ server, open, openEarly, dropDoorbells }) => {
  await dropDoorbells()
  const running = await open(inOrder)
  const early = await openEarly(inOrder)
  for (let id = 0; id < 6; id++) await (id % 2 ? running : early).insert({ id })
  await running.flush()
  expect(bodies(server).map(({ id }) => id)).toEqual([0, 1, 2, 3, 4, 5])
})

test('the tab that made them learns how they ended elsewhere, also past a compaction', async ({
  server,
  open,
  openEarly,
}) => {
  server.serverIds = ['lists']
  server.refuse(({ body }) => body?.id === 'b' || body?.id === 'c', { times: 100 })
  const running = await open({ collections: ['todos', 'lists'] })
  const early = await openEarly({ collections: ['todos', 'lists'] })
  for (const row of [milk, eggs, rice]) await early.insert(row)
  await early.insert({ id: 'temp_list', name: 'Trip' }, 'lists')
  await early.reaches({ pending: 0, failed: 2 })
  const refused = (await running.entries()).find(({ key }) => key === 'c')
  await running.evaluate((id) => outbox.discard(id), refused.id)
  await compact(running)

  early.wasm.release()
  const outcomes = await Promise.all([0, 1, 2, 3].map((write) => early.outcome(write)))
  expect(outcomes.map((outcome) => outcome.code ?? outcome)).toEqual(['delivered', 'rejected', 'rejected', 'delivered'])
  await early.shows([milk])
  await early.shows([{ id: 1001, name: 'Trip' }], 'lists')
})

test('two tabs and a worker that find one inbox at once send each write once', async ({
  server,
  openEarly,
  install,
}) => {
  const worker = await install()
  const tabs = [await openEarly(inOrder), await openEarly(inOrder)]
  for (let id = 0; id < 20; id++) await tabs[id % 2].insert({ id })
  await worker.fire()
  for (const tab of tabs) tab.wasm.release()
  for (const tab of tabs) await tab.flush()
  const firstTries = server.writes.filter(({ replayed }) => !replayed)
  expect(firstTries.map(({ body }) => body.id)).toEqual(Array.from({ length: 20 }, (_, id) => id))
  for (const tab of tabs) await tab.shows(server.rows())
})

test('they outlive a crash, and every kind of write and value comes back', async ({
  server,
  open,
  openEarly,
  context,
}) => {
  server.put('todos', rice)
  const tab = await openEarly()
  await tab.shows([rice])
  await tab.evaluate(async () => {
    const rows = [{ id: '"🙂\\]', at: new Date(0), big: 1n, day: Temporal.PlainDate.from('2027-01-07') }, { id: 1 }]
    const onMutate = () => todos.delete('c')
    const archive = outbox.createOfflineAction({ name: 'archive', onMutate, mutationFn() {} })
    await Promise.all([app.save(todos.insert(rows, { metadata: { why: 'test' } })), app.save(archive({ id: 'c' }))])
  })
  const crashed = tab.waitForEvent('crash')
  ;(await context.newCDPSession(tab)).send('Page.crash').catch(() => {})
  await crashed
  await tab.close()

  const next = await open(cutOff)
  const kinds = await next.evaluate(() =>
    Object.values(app.plain(todos.get('"🙂\\]'))).map((value) => value.constructor.name),
  )
  expect(kinds).toEqual(['String', 'Date', 'BigInt', 'PlainDate'])
  expect(await next.entries()).toMatchObject([
    { op: 'insert' },
    { key: 1 },
    { action: 'archive', payload: { id: 'c' } },
  ])
})

for (const [trouble, reply] of [
  ['is not there', { status: 404 }],
  ['is a web page', { body: '<html>' }],
]) {
  test(`if the wasm ${trouble}, what was saved stays saved and shown, and a logout still wipes it`, async ({
    server,
    open,
    openEarly,
  }) => {
    const tab = await openEarly()
    await tab.insert(milk)
    tab.wasm.release(reply)
    expect(await tab.outcome(0)).toMatchObject({ code: 'wasm' })
    await expect(tab.insert(eggs)).rejects.toThrow()
    await tab.shows([pending(milk)])
    expect(await tab.status()).toMatchObject({ ready: false, unsaved: 0, pending: 1 })

    const next = await open(cutOff)
    expect(await next.rows()).toEqual([pending(milk)])
    expect(await tab.evaluate(() => outbox.reset())).toBe(1)
    await tab.evaluate(() => outbox.setUser(null))
    await next.reaches({ blocked: 'other-user', pending: 0 })
    expect([await tab.rows(), await next.rows(), server.writes]).toEqual([[], [], []])
  })
}

test('they belong to their data version', async ({ server, open, openEarly }) => {
  const early = await openEarly()
  await early.insert(milk)
  await early.close()
  const tab = await open(() =>
    app.start({ version: 2, migrate: (entry, from) => ({ ...entry, row: { ...entry.row, from } }) }),
  )
  await tab.flush()
  expect(bodies(server)).toEqual([{ ...milk, from: 1 }])
})

test('undo takes one back before it leaves', async ({ server, openEarly }) => {
  const tab = await openEarly()
  await tab.insert(milk)
  await tab.insert(eggs)
  await tab.evaluate(() => {
    globalThis.undone = outbox.undo(app.transactions[0])
  })
  tab.wasm.release()
  expect(await tab.evaluate(() => undone)).toBe(true)
  expect(await tab.outcome(0)).toMatchObject({ code: 'discarded' })
  await tab.shows([eggs])
  expect(bodies(server)).toEqual([eggs])
})

test('an edit keeps the row that the user saw, when the one under it has long been delivered', async ({
  server,
  open,
  openEarly,
}) => {
  server.put('todos', milk)
  const early = await openEarly()
  await early.shows([milk])
  await early.update('a', { done: true })
  const first = await open()
  await first.flush()
  await compact(first)
  await first.close()
  server.put('todos', { ...milk, done: true, title: 'Their milk' })
  const running = await open(cutOff)
  await running.refetch()
  await early.update('a', { title: 'My milk' })
  await eventually(() => running.entries()).toMatchObject([{ original: { ...milk, done: true } }])
})

test('writes that the inbox cannot take are left to the wasm, in order', async ({ server, openEarly }) => {
  const tab = await openEarly(inOrder)
  await tab.insert(milk)
  await tab.evaluate(
    async (rows) => {
      const { add } = IDBObjectStore.prototype
      await new Promise((resolve) => {
        IDBObjectStore.prototype.add = () => {
          IDBObjectStore.prototype.add = add
          resolve()
          throw new DOMException('Full', 'QuotaExceededError')
        }
        app.track(todos.insert(rows[0]))
      })
      app.track(todos.insert(rows[1]))
    },
    [eggs, rice],
  )
  expect(await tab.status()).toMatchObject({ unsaved: 2, pending: 1 })
  tab.wasm.release()
  await tab.outcome(2)
  expect(bodies(server)).toEqual([milk, eggs, rice])
})

test('writes that straddle the coming of the wasm are each stored once', async ({ server, openEarly }) => {
  const tab = await openEarly(inOrder)
  await tab.insert({ id: 0 })
  const writing = tab.evaluate(async () => {
    let id = 0
    while (!outbox.status.ready) {
      app.track(todos.insert({ id: ++id }))
      await new Promise((resolve) => setTimeout(resolve, 5))
    }
    return id + 1
  })
  tab.wasm.release()
  const count = await writing
  await tab.flush()
  expect(bodies(server)).toEqual(Array.from({ length: count }, (_, id) => ({ id })))
})

test.describe('users', () => {
  test('a sign-in stops the last user’s tabs, and each write goes as the user who made it', async ({
    server,
    open,
    openEarly,
  }) => {
    server.setDown(true)
    const running = await open()
    const early = await openEarly()
    await early.insert(milk)
    await early.evaluate(() => outbox.setUser('bob'))
    await running.reaches({ blocked: 'other-user' })
    expect(await early.status()).toMatchObject({ ready: false, pending: 0 })
    await early.insert(eggs)
    const before = server.writes.length
    server.setDown(false)

    early.wasm.release()
    expect([await early.outcome(0), await early.outcome(1)]).toMatchObject([{ code: 'closed' }, 'delivered'])
    await running.evaluate(() => outbox.setUser('ann').then(outbox.flush))
    expect(server.writes.slice(before).map(({ user, body }) => [user, body])).toEqual([
      ['bob', eggs],
      ['ann', milk],
    ])
  })

  test('a wasm that comes late does not take back a later sign-in', async ({ server, open, openEarly }) => {
    const early = await openEarly()
    await early.insert(milk)
    const bob = await open({ user: 'bob' })
    await early.reaches({ blocked: 'other-user' })
    early.wasm.release()
    await early.reaches({ ready: true, blocked: 'other-user', pending: 1 })
    expect(await bob.outcome(await bob.insert(eggs))).toBe('delivered')
    expect(bodies(server)).toEqual([eggs])
  })

  test('reset needs no wasm, counts all that it drops, and spares what follows', async ({
    server,
    open,
    openEarly,
  }) => {
    server.put('todos', { id: 'z', title: 'Secret' })
    const running = await open(cutOff)
    await running.insert(milk)
    await untilPreviewed(running)
    const early = await openEarly()
    await early.shows([pending(milk), { id: 'z', title: 'Secret' }])
    await early.insert(eggs)
    server.remove('todos', 'z')
    const dropped = await early.evaluate(async (row) => {
      const resetting = outbox.reset()
      await app.insert(row)
      return resetting
    }, rice)
    expect(dropped).toBe(2)
    expect([await running.outcome(0), await early.outcome(0)]).toMatchObject([{ code: 'reset' }, { code: 'reset' }])
    await running.shows([pending(rice)])
    await running.close()

    server.hold('GET /api/todos', { times: 100 })
    early.wasm.release()
    expect(await early.outcome(1)).toBe('delivered')
    expect(await early.rows()).toEqual([rice])
    expect(await logText(early)).not.toMatch(/Secret|Milk|Eggs/)
  })

  for (const noticedBy of ['the Doorbell', 'the next write', 'the wasm']) {
    test(`another tab’s reset is noticed by ${noticedBy}`, async ({
      server,
      context,
      open,
      openEarly,
      dropDoorbells,
    }) => {
      if (noticedBy !== 'the Doorbell') await dropDoorbells()
      await context.addInitScript(() => Object.assign(globalThis, { setInterval() {} }))
      server.put('todos', { id: 'z', title: 'Secret' })
      const early = await openEarly()
      await early.insert(milk)
      await early.shows([pending(milk), { id: 'z', title: 'Secret' }])
      server.remove('todos', 'z')
      const running = await open(cutOff)
      expect(await running.evaluate(() => outbox.reset())).toBe(1)
      await running.close()

      if (noticedBy === 'the next write') await expect(early.update('a', { done: true })).rejects.toThrow('was reset')
      if (noticedBy === 'the wasm') early.wasm.release()
      expect(await early.outcome(0)).toMatchObject({ code: 'reset' })
      await early.shows([])
      const write = await early.insert(eggs)
      early.wasm.release()
      expect(await early.outcome(write)).toBe('delivered')
      expect(bodies(server)).toEqual([eggs])
      expect(await logText(early)).not.toMatch(/Secret|Milk/)
    })
  }

  test('a store that has vanished is not taken for a delivery', async ({ server, context, openEarly }) => {
    const tab = await openEarly()
    await tab.insert(milk)
    const devtools = await context.newCDPSession(tab)
    await devtools.send('Storage.clearDataForOrigin', { origin: server.url, storageTypes: 'indexeddb' })
    tab.wasm.release()
    expect(await tab.outcome(0)).toMatchObject({ code: 'lost' })
    await tab.shows([])
  })

  test('keepUnsent keeps the inbox', async ({ server, open, openEarly }) => {
    server.put('todos', { id: 'z', title: 'Secret' })
    const running = await open(cutOff)
    await untilStored(running, 'Secret')
    const early = await openEarly()
    await early.insert(milk)
    server.remove('todos', 'z')
    await running.evaluate(() => outbox.reset({ keepUnsent: true }))
    await running.close()
    early.wasm.release()
    expect(await early.outcome(0)).toBe('delivered')
  })

  test('adopt takes the inbox of a guest’s tab that has closed', async ({ server, open, openEarly }) => {
    const guest = await openEarly({ user: null })
    await guest.insert(milk)
    await guest.close()
    const tab = await open()
    await tab.evaluate(() => outbox.setUser('ann', { adopt: true }).then(outbox.flush))
    expect(server.writes.map(({ user, body }) => [user, body])).toEqual([['ann', milk]])
    const next = await openEarly({ user: null })
    await next.insert(eggs)
    expect(await next.status()).toMatchObject({ pending: 1 })
  })

  test('a promised user’s writes are saved when the promise resolves', async ({ server, open }) => {
    server.hold('GET /outbox.wasm')
    const tab = await open(async (row) => {
      globalThis.session = Promise.withResolvers()
      await app.start({ user: session.promise, wait: false })
      app.track(todos.insert(row))
    }, milk)
    expect(await tab.evaluate(() => indexedDB.databases())).toEqual([])
    await tab.evaluate(() => session.resolve('bob'))
    await inPage(tab, () => outbox.status.pending).toBe(1)
    expect(await logText(tab, 'bob')).toContain('Milk')
    expect(sent(server.writes)).toEqual([])
  })
})
