import { discard, entriesReach } from '../flows/support.js'
import { expect, ONE_VERSION, openPair, test } from '../harness/fixtures.js'
import { DATABASE, devtools, howReadyEnds, ids, inPage, noApp, tryInsert } from './support.js'

/** While the page's `failing` is set, each commit is aborted after its requests were made. */
function failCommits(tab) {
  return tab.evaluate(() => {
    const { commit } = IDBTransaction.prototype
    globalThis.failing = true
    IDBTransaction.prototype.commit = function () {
      if (failing && this.mode === 'readwrite') this.abort()
      else commit.call(this)
    }
  })
}

const mendCommits = (tab) => tab.evaluate(() => void Object.assign(globalThis, { failing: false }))

/** Holds the database open against a delete, so that later opens queue behind. */
function blockOpens(tab) {
  return tab.evaluate(async (name) => {
    const request = indexedDB.open(name)
    await new Promise((onsuccess) => Object.assign(request, { onsuccess }))
    globalThis.connection = request.result
    await new Promise((onblocked) => Object.assign(indexedDB.deleteDatabase(name), { onblocked }))
  }, DATABASE)
}

test.describe('storage', ONE_VERSION, () => {
  test('a write whose commit aborts rolls back with storage and is never sent', async ({ server, open }) => {
    const tab = await open()
    await tab.reaches({ leader: true })
    await failCommits(tab)
    expect(await tryInsert(tab, { id: 'a' })).toMatchObject({ code: 'storage' })
    expect(await tab.rows()).toEqual([])
    await mendCommits(tab)
    expect(await tryInsert(tab, { id: 'b' })).toBe('delivered')
    expect(ids(server.rows())).toEqual(['b'])
  })

  test("a store error while settling is not the server's refusal, and nothing is sent twice", async ({
    server,
    open,
  }) => {
    const tab = await open()
    const held = server.hold('POST')
    const write = await tab.insert({ id: 'a' })
    await held.arrived
    await failCommits(tab)
    held.release()
    await tab.reaches({ blocked: 'storage', failed: 0 })
    expect(await tab.state(write)).toBe('persisting')
    await mendCommits(tab)
    expect(await tab.outcome(write)).toBe('delivered')
    await tab.reaches({ blocked: null })
    expect(server.writes).toHaveLength(1)
  })

  test('a closed connection is opened again', async ({ server, open }) => {
    const tab = await open(async () => {
      const { transaction } = IDBDatabase.prototype
      globalThis.connections = new Set()
      IDBDatabase.prototype.transaction = function (...given) {
        connections.add(this)
        return transaction.apply(this, given)
      }
      await app.start()
    })
    const closeAll = () => tab.evaluate(() => [...connections].map((connection) => connection.close()).length)
    const held = server.hold('POST')
    const first = await closeAll()
    const write = await tab.insert({ id: 'a' })
    await held.arrived
    expect(await closeAll()).toBeGreaterThan(first)
    held.release()
    expect(await tab.outcome(write)).toBe('delivered')
  })

  test('site data cleared under live pages ends their waits as lost, and they work on', async ({ server, open }) => {
    server.put('todos', { id: 'kept' })
    const tabs = await openPair(open)
    server.intercept('POST', () => new Promise(() => {}), 2)
    const writes = [await tabs[0].insert({ id: 'a' }), await tabs[1].insert({ id: 'b' })]
    await tabs[0].reaches({ inFlight: 2 })
    const session = await devtools(tabs[0])
    await session.send('Storage.clearDataForOrigin', { origin: server.url, storageTypes: 'all' })
    // A commit that begins before its tab hears of the clearing may be cut off by it, which is the next test's case.
    expect(await tabs[1].outcome(writes[1])).toMatchObject({ code: 'lost' })
    expect(await tryInsert(tabs[1], { id: 'later' })).toBe('delivered')
    expect(await tabs[0].outcome(writes[0])).toMatchObject({ code: 'lost' })
    for (const tab of tabs) await tab.shows([{ id: 'kept' }, { id: 'later' }])
  })

  test('site data cleared during a commit ends every wait, and later writes work', async ({ server, open }) => {
    server.intercept(
      ({ body }) => body?.id.startsWith('saved'),
      () => new Promise(() => {}),
    )
    const tab = await open()
    const session = await devtools(tab)
    for (let round = 0; round < 10; round++) {
      const saved = await tab.insert({ id: `saved ${round}` })
      // One write after another, so that the database closes under a commit.
      await tab.evaluate((id) => {
        globalThis.writing = true
        globalThis.written = (async () => {
          for (let n = 0; writing; n++) await app.insert({ id: `busy ${id} ${n}` }).catch(() => {})
        })()
      }, round)
      await session.send('Storage.clearDataForOrigin', { origin: server.url, storageTypes: 'indexeddb' })
      await tab.evaluate(() => Object.assign(globalThis, { writing: false }).written)
      expect(await tab.outcome(saved)).toMatchObject({ code: 'lost' })
      expect(await tryInsert(tab, { id: `later ${round}` })).toBe('delivered')
    }
    const ends = await tab.evaluate(() => Promise.all(app.transactions.map((_, at) => app.outcome(at))))
    expect(new Set(ends.map((end) => end.code ?? end))).toEqual(new Set(['lost', 'delivered']))
  })

  test('an open that is blocked for a while goes on, with its writes', async ({ open }) => {
    const blocker = await open(noApp)
    await blockOpens(blocker)
    const tab = await open({ wait: false })
    const write = await tab.evaluate(() => app.track(todos.insert({ id: 'a' })))
    await inPage(tab, async () => (await indexedDB.databases()).length).toBeGreaterThan(1)
    expect(await tab.status()).toMatchObject({ ready: false })
    await blocker.close()
    expect(await tab.outcome(write)).toBe('delivered')
  })

  test('an open that stays blocked is never fatal, also for a page that is frozen meanwhile', async ({
    context,
    open,
  }) => {
    const blocker = await open(noApp)
    await blockOpens(blocker)
    await context.clock.install()
    const tab = await open({ wait: false })
    const write = await tab.evaluate(() => app.track(todos.insert({ id: 'a' })))
    await inPage(tab, async () => (await indexedDB.databases()).length).toBeGreaterThan(1)
    for (let round = 0; round < 5; round++) {
      await context.clock.runFor(10_000)
      for (const event of ['freeze', 'resume'])
        await tab.evaluate((name) => document.dispatchEvent(new Event(name)), event)
    }
    // Long enough for the call to be given up several times.
    await context.clock.runFor(600_000)
    expect(await tab.status()).toMatchObject({ ready: false, blocked: 'storage', unsaved: 1 })
    await blocker.close()
    expect(await howReadyEnds(tab)).toBe('ready')
    expect(await tab.outcome(write)).toBe('delivered')
  })

  for (const damage of ['half a head', 'a missing head', 'missing values']) {
    test(`a record with ${damage} fails only what it holds`, async ({ server, open, setOffline }) => {
      const tab = await open()
      await setOffline(true)
      for (const id of ['a', 'doomed', 'b']) await tab.insert({ id })
      await tab.evaluate(
        async ([name, kind]) => {
          await outbox.close()
          const result = (request) =>
            new Promise((resolve) => request.addEventListener('success', () => resolve(request.result)))
          const database = await result(indexedDB.open(name))
          const log = database.transaction('log', 'readwrite').objectStore('log')
          const record = (await result(log.getAll())).find(({ values }) =>
            values.some((value) => value?.id === 'doomed'),
          )
          if (kind === 'half a head') record.head = record.head.slice(0, record.head.length / 2)
          else delete record[kind === 'a missing head' ? 'head' : 'values']
          log.put(record)
          await new Promise((oncomplete) => Object.assign(log.transaction, { oncomplete }))
        },
        [DATABASE, damage],
      )
      await setOffline(false)
      await tab.restart()
      await tab.flush()
      expect(ids(server.rows())).toEqual(['a', 'b'])
      const [entry] = await entriesReach(tab, [{ status: 'failed', error: { code: 'storage' } }])
      await discard(tab, entry)
      await tab.restart()
      expect(await tryInsert(tab, { id: 'c' })).toBe('delivered')
      expect(await tab.entries()).toEqual([])
    })
  }

  for (const persist of [true, false]) {
    test(`with persist: ${persist}, persistent storage is asked for ${persist ? 'once, when a write first waits' : 'never'}`, async ({
      open,
      setOffline,
    }) => {
      const tab = await open(async (option) => {
        const { persist } = StorageManager.prototype
        globalThis.asked = 0
        StorageManager.prototype.persist = function () {
          asked++
          return persist.call(this)
        }
        await app.start({ persist: option })
      }, persist)
      await tryInsert(tab, { id: 'online' })
      expect(await tab.evaluate(() => asked)).toBe(0)
      for (const id of ['a', 'b']) {
        await setOffline(true)
        await tab.insert({ id })
        await tab.reaches({ blocked: 'offline' })
        await setOffline(false)
        await tab.flush()
      }
      expect(await tab.evaluate(() => asked)).toBe(+persist)
    })
  }
})
