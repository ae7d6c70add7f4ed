import { inPage, noApp, terms } from '../faults/support.js'
import { eventually, expect, ONE_VERSION, openPair, test } from '../harness/fixtures.js'
import { eggs, milk, pending, rice } from '../harness/rows.js'
import { bodies, LISTS } from './support.js'

test.describe('closing', ONE_VERSION, () => {
  test('at once, on gaining the lead, or inside onMutate, frees the lock and keeps what was stored', async ({
    server,
    open,
    setOffline,
  }) => {
    const earlier = await open()
    await setOffline(true)
    await earlier.insert(milk)
    await earlier.close()
    await setOffline(false)

    const tab = await open(noApp)
    const ends = await tab.evaluate(async () => {
      const start = async () => {
        const connectivity = { isOnline: () => false, subscribe: () => () => {} }
        await app.start({ wait: false, connectivity })
        return outbox
      }
      const unborn = await start()
      const ready = unborn.ready.catch(({ code }) => code)
      await unborn.close()

      const crowned = await start()
      await new Promise((resolve) => crowned.subscribe(({ leader }) => leader && resolve(crowned.close())))

      const acting = await start()
      await acting.ready
      const onMutate = () => void [todos.insert({ id: 'late' }), acting.close()]
      const act = acting.createOfflineAction({ name: 'last', onMutate, mutationFn() {} })
      const { code } = await app.outcome(app.track(act()))
      await acting.close()
      return [await ready, code, todos.has('late'), ...[unborn, crowned, acting].map(({ status }) => status.leader)]
    })
    expect(ends).toEqual(['closed', 'closed', false, false, false, false])
    await inPage(tab, () => navigator.locks.query()).toEqual({ held: [], pending: [] })

    const next = await open()
    await next.flush()
    expect(bodies(server.writes)).toEqual([milk])
  })

  test('leaves unsent writes to a successor in the same page, and frees its memory', async ({ server, open }) => {
    const tab = await open(noApp)
    await tab.evaluate(async (row) => {
      const connectivity = { isOnline: () => false, subscribe: () => () => {} }
      globalThis.held = new WeakRef(connectivity)
      const first = app.pkg.createOutbox({ name: 'app', user: 'ann', connectivity })
      const collection = app.db.createCollection(first.collectionOptions(app.sources.sync('todos'), app.rest('todos')))
      await first.saved(collection.insert(row))
      await first.close()
      await collection.cleanup()
    }, milk)
    await tab.evaluate(() => app.start())
    await tab.shows([milk])
    expect(bodies(server.writes)).toEqual([milk])
    await eventually(async () => {
      await tab.requestGC()
      return tab.evaluate(() => !held.deref())
    }).toBe(true)
  })
})

test.describe('settling', ONE_VERSION, () => {
  test('a waiter sees the rows as they ended, and an empty transaction needs no server', async ({
    server,
    open,
    setOffline,
  }) => {
    const [, tab] = await openPair(open)
    server.refuse(({ body }) => body?.id === eggs.id)
    const rowsAtEnd = (row) =>
      tab.evaluate((given) => {
        const look = () => app.rows()
        return todos.insert(given).when('settled').then(look, look)
      }, row)
    expect([await rowsAtEnd(milk), await rowsAtEnd(eggs)]).toEqual([[milk], [milk]])

    await setOffline(true)
    await tab.insert(rice)
    for (const autoCommit of [true, false]) {
      const empty = await tab.evaluate((autoCommit) => {
        const transaction = app.db.createTransaction({ mutationFn: outbox.mutationFn, autoCommit }).mutate(() => {})
        if (!autoCommit) transaction.commit()
        return app.save(transaction)
      }, autoCommit)
      expect(await tab.outcome(empty)).toBe('delivered')
    }
    expect(await tab.status()).toMatchObject({ pending: 1, failed: 1 })
  })

  test('a rollback after the save does not call a write back', async ({ server, open }) => {
    const tab = await open()
    for (const [row, reply] of [[milk], [eggs, { status: 422 }]]) {
      const held = server.hold('POST')
      await tab.evaluate(async (given) => {
        const transaction = todos.insert(given)
        await outbox.saved(transaction)
        transaction.rollback()
      }, row)
      await held.arrived
      expect(await tab.rows()).toContainEqual(pending(row))
      held.release(reply)
      await tab.flush()
      await tab.shows([milk])
    }
    expect(server.rows()).toEqual([milk])
  })

  test('restored writes keep their order though the clock stood still or went back, and one rolls back alone', async ({
    server,
    open,
    context,
    setOffline,
  }) => {
    server.put('todos', milk)
    const tab = await open({ handlers: { fold: false } })
    await setOffline(true)
    const changes = { '2031-01-01': [{ title: 'Tea' }, { note: 'No' }], '2021-01-01': [{ done: true }] }
    for (const [day, made] of Object.entries(changes)) {
      await context.clock.setFixedTime(day)
      for (const change of made) await tab.update('a', change)
    }
    await tab.restart()
    await tab.shows([pending(milk, { title: 'Tea', note: 'No', done: true })])
    server.refuse(({ body }) => body?.note)
    const last = server.hold(({ body }) => body?.done)
    await setOffline(false)
    await last.arrived
    await tab.shows([pending(milk, { title: 'Tea', done: true })])
    last.release()
    await tab.shows([{ ...milk, title: 'Tea', done: true }])
    expect(bodies(server.writes)).toEqual(Object.values(changes).flat())
  })

  test("a subscriber that throws keeps nothing from the others, nor from another collection's", async ({
    server,
    open,
    pageErrors,
  }) => {
    const tab = await open(LISTS)
    const held = server.hold('POST /api/act')
    const write = await tab.evaluate(() => {
      const act = outbox.createOfflineAction({
        name: 'both',
        onMutate: () => void [lists.insert({ id: 'shop' }), todos.insert({ id: 'a' })],
        mutationFn: (_, { request }) => request('POST', '/api/act'),
      })
      return app.save(act())
    })
    await held.arrived
    await tab.evaluate(() => {
      const fail = () => {
        if (globalThis.faulty) throw new Error('A faulty subscriber')
      }
      lists.subscribeChanges(fail, { includeInitialState: true })
      outbox.subscribe(fail)
      outbox.subscribe((status) => Object.assign(globalThis, { heard: status }))
      globalThis.faulty = true
    })
    held.release({ status: 422 })
    expect(await tab.outcome(write)).toMatchObject({ code: 'rejected' })
    expect([await tab.rows('lists'), await tab.rows()]).toEqual([[], []])
    expect(await tab.evaluate(() => Object.assign(globalThis, { faulty: false }).heard)).toMatchObject({ failed: 1 })
    expect(await tab.outcome(await tab.insert({ id: 'next' }, 'lists'))).toBe('delivered')
    await tab.shows([{ id: 'next' }], 'lists')
    expect(new Set(pageErrors.splice(0).map(({ message }) => message))).toEqual(new Set(['A faulty subscriber']))
  })

  test("a handler's or a store's falsy rejection is no success", async ({ open }) => {
    const tab = await open(noApp)
    const codes = await tab.evaluate(async () => {
      const found = []
      for (const reason of [undefined, null, false, 0, '']) {
        const reject = () => Promise.reject(reason)
        for (const options of [{ store: 'memory', handlers: { onInsert: reject } }, { store: { call: reject } }]) {
          await app.start({ source: 'manual', wait: false, ...options })
          found.push((await app.outcome(app.track(todos.insert({ id: 'a' })))).code)
          await outbox.close()
        }
      }
      return found
    })
    expect(codes).toEqual(Array(5).fill(['rejected', 'storage']).flat())
  })

  test('an action or a transaction that cannot be stored rolls back, with no uncaught error', async ({
    server,
    open,
  }) => {
    const tab = await open(LISTS)
    await tab.reaches({ leader: true })
    const codes = await tab.evaluate(async () => {
      const { transaction: begin } = IDBDatabase.prototype
      IDBDatabase.prototype.transaction = function (names, mode, options) {
        if (mode === 'readwrite') throw new DOMException('The disk is gone', 'UnknownError')
        return begin.call(this, names, mode, options)
      }
      const change = () => void [lists.insert({ id: 'shop' }), todos.insert({ id: 'a' })]
      const create = (autoCommit) => app.db.createTransaction({ mutationFn: outbox.mutationFn, autoCommit })
      const act = outbox.createOfflineAction({ name: 'both', onMutate: change, mutationFn() {} })
      const found = [
        await app.outcome(app.track(act())),
        await app.outcome(app.track(create(true).mutate(change))),
        await create(false).mutate(change).commit().catch(app.describe),
      ]
      IDBDatabase.prototype.transaction = begin
      return found.map(({ code }) => code)
    })
    expect(codes).toEqual(['storage', 'storage', 'storage'])
    await tab.flush()
    expect([await tab.rows('lists'), await tab.rows(), server.writes]).toEqual([[], [], []])
  })
})

test('a tab whose request for the lock is refused asks again, and leads', ONE_VERSION, async ({ open }) => {
  const tab = await open(async () => {
    navigator.locks.request = () => {
      delete navigator.locks.request
      return Promise.reject(new DOMException('Denied', 'SecurityError'))
    }
    await app.start()
  })
  expect(await tab.outcome(await tab.insert(milk))).toBe('delivered')
  expect([await terms(tab), await tab.evaluate(() => Object.keys(navigator.locks))]).toEqual([[true], []])
})

test('odd data comes back as data, or is refused by name', ONE_VERSION, async ({ open, setOffline }) => {
  const tab = await open()
  await setOffline(true)
  const shared = { tags: ['twice'] }
  const data = { left: shared, right: shared, marked: { __type: 'Date', value: '2030-01-01' }, toJSON: 'text' }
  const refusals = await tab.evaluate(async (data) => {
    const tagged = { kept: true, [Symbol.toStringTag]: 'Temporal.PlainDate' }
    await app.insert({ id: 'a', ...data, tagged, sparse: Object.assign(Array(3), { 1: 'middle' }) })
    const loop = {}
    const odd = { loop: Object.assign(loop, { loop }), boxed: Object(7), custom: { toJSON: () => 'text' } }
    const attempts = Object.entries(odd).map(([id, value]) => todos.insert({ id }, { metadata: { [id]: value } }))
    return Promise.all(attempts.map((write) => app.outcome(app.track(write))))
  }, data)
  expect(refusals.map(({ message }) => message)).toEqual([
    expect.stringMatching(/metadata\.loop.*contains itself/),
    expect.stringMatching(/metadata\.boxed is an instance of Number/),
    expect.stringMatching(/metadata\.custom\.toJSON is a function/),
  ])
  await tab.restart()
  await tab.shows([pending({ id: 'a', ...data, tagged: { kept: true }, sparse: [undefined, 'middle', undefined] })])
})

test('a late write follows any of the latest 10,000 temp ids', ONE_VERSION, async ({ open }) => {
  const tab = await open(async () => {
    const onBatch = (writes) => writes.map(({ key, row }) => row && { id: key.replace('temp', 'real') })
    await app.start({ collections: [] })
    await app.collection('todos', { source: 'manual', handlers: { onBatch, batchSize: 1000 }, watch: false }).preload()
  })
  const ends = await tab.evaluate(async () => {
    await todos.insert(Array.from({ length: 10_001 }, (_, n) => ({ id: `temp_${n}` }))).when('settled')
    const update = async (key) => app.outcome(await app.update(key, { done: true }))
    return [await update('temp_1'), todos.get('real_1').done, await update('temp_0').catch(({ message }) => message)]
  })
  expect(ends).toEqual(['delivered', true, expect.stringContaining('temp_0')])
})

test.describe('Retry-After', ONE_VERSION, () => {
  // Read as this zone's time, a date that is ten minutes away has passed.
  test.use({ timezoneId: 'Asia/Tokyo' })

  test('makes a 409 or a 413 temporary, even with no delay left', async ({ server, open }) => {
    const tab = await open()
    const replies = { zero: [409, '0'], past: [409, new Date(0).toUTCString()], large: [413, '1'] }
    const writes = []
    for (const [id, [status, after]] of Object.entries(replies)) {
      server.refuse(({ body }) => body?.id === id, { status, headers: { 'retry-after': after } })
      writes.push(await tab.insert({ id }))
    }
    for (const write of writes) expect(await tab.outcome(write)).toBe('delivered')
    expect(server.writes).toHaveLength(6)
  })

  test('is read in both obsolete date forms, as UTC', async ({ server, open }) => {
    const soon = new Date(Date.now() + 600_000)
    const [weekday, day, month, year, time] = soon.toUTCString().split(/,? /)
    const longWeekday = soon.toLocaleDateString('en', { weekday: 'long', timeZone: 'UTC' })
    const dates = {
      rfc850: `${longWeekday}, ${day}-${month}-${year.slice(2)} ${time} GMT`,
      asctime: `${weekday} ${month} ${day.replace(/^0/, ' ')} ${time} ${year}`,
    }
    const tab = await open()
    for (const [id, date] of Object.entries(dates)) {
      server.refuse(({ body }) => body?.id === id, { status: 503, headers: { 'retry-after': date } })
      await tab.insert({ id })
      // This one waits out the usual cool-down, which began later.
      server.refuse(({ body }) => body?.id === `after ${id}`, { status: 503, headers: { 'retry-after': '1' } })
      await tab.outcome(await tab.insert({ id: `after ${id}` }))
    }
    expect(server.writes.filter(({ body }) => body.id in dates)).toHaveLength(2)
  })
})
