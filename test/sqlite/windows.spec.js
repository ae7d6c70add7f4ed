// Renderers in Chromium, with a main process that loses messages and is killed.
import Database from 'better-sqlite3'
import { test as base, eventually, expect } from '../e2e/harness/fixtures.js'
import { startMain } from './start-main.js'

const test = base.extend({
  main: [
    async ({ context }, use) => {
      const main = await startMain()
      await main.connect(context)
      await use(main)
      await main.stop()
    },
    { auto: true },
  ],
})

const holds = (text) => (message) => message.op === 'append' && message.records[0].text.includes(text)

/** Resolves with the next message that matches, which gets `answer` in place of the main process. */
function intercept(main, matches, answer = () => new Promise(() => {})) {
  const { route } = main
  return new Promise((resolve) => {
    main.route = (message) => {
      if (!matches(message)) return route(message)
      main.route = route
      resolve(message)
      return answer(message)
    }
  })
}

const startWrite = (tab, row) => tab.evaluate((given) => app.track(todos.insert(given)), row)

for (const stored of [true, false]) {
  test(`a reload ${stored ? 'after' : 'before'} a commit arrives loses nothing saved`, async ({
    main,
    server,
    open,
  }) => {
    const tab = await open()
    server.setDown(true)
    await tab.insert({ id: 'a', title: 'Saved' })
    const cutOff = intercept(main, holds('Cut off'))
    await startWrite(tab, { id: 'b', title: 'Cut off' })
    const message = await cutOff
    if (stored) await main.invoke(message)
    await tab.restart()
    await tab.insert({ id: 'c', title: 'Later' })
    expect((await main.invoke(message)).outcome).toBe('late')

    server.setDown(false)
    await tab.flush()
    expect(server.rows().map(({ id }) => id)).toEqual(stored ? ['a', 'b', 'c'] : ['a', 'c'])
    await tab.shows(server.rows())
  })

  test(`a write whose IPC call fails ${stored ? 'after' : 'before'} the commit is sent once`, async ({
    main,
    server,
    open,
  }) => {
    const tab = await open()
    const lost = intercept(main, holds('Milk'), async (message) => {
      if (stored) await main.invoke(message)
      throw new Error('The IPC call failed')
    })
    expect(await tab.outcome(await tab.insert({ id: 'a', title: 'Milk' }))).toBe('delivered')
    expect((await main.invoke(await lost)).outcome).toBe('late')
    await tab.flush()
    expect(server.writes.map(({ line }) => line)).toEqual(['POST /api/todos'])
  })
}

test('a logout from before a reload wipes nothing', async ({ main, server, open }) => {
  const tab = await open()
  server.setDown(true)
  const reset = intercept(main, ({ op }) => op === 'reset')
  await tab.evaluate(() => void outbox.reset())
  const message = await reset
  await tab.restart()
  await tab.insert({ id: 'a' })
  await main.invoke(message)
  await tab.restart()
  await tab.shows([{ id: 'a', pending: true }])
})

test('nothing saved is lost, or applied twice, when the main process is killed', async ({ main, server, open }) => {
  server.serverIds = ['todos']
  const saved = []
  const { route } = main
  for (let round = 0; round < 3; round++) {
    const tabs = [await open(), await open()]
    let commits = 0
    const killed = new Promise((resolve) => {
      main.route = (message) => {
        const reply = route(message)
        // Each round kills it a little further into a commit.
        if (saved.length > round * 10 && message.op === 'append' && ++commits === 20) {
          setTimeout(() => resolve(main.kill()), round)
        }
        return reply
      }
    })
    for (const [number, tab] of tabs.entries()) {
      await tab.exposeFunction('noteSaved', (title) => saved.push(title))
      await tab.evaluate((prefix) => {
        const write = async (count) => {
          const title = `${prefix}-${count}`
          await app.insert({ id: outbox.tempId(), title, padding: 'x'.repeat(5000) })
          await noteSaved(title)
          return write(count + 1)
        }
        globalThis.ended = write(0).catch((error) => error.code)
      }, `${round}-${number}`)
    }
    await killed
    for (const tab of tabs) {
      expect(await tab.evaluate(() => ended)).toMatch(/^(lost|storage)$/)
      await tab.close()
    }
    main.route = route
    await main.start()
  }
  const tab = await open()
  await tab.flush()
  const titles = server.rows().map(({ title }) => title)
  expect(titles).toEqual(expect.arrayContaining(saved))
  expect(new Set(titles).size).toBe(titles.length)
  await tab.shows(server.rows())
  const database = new Database(main.file)
  expect(database.pragma('integrity_check', { simple: true })).toBe('ok')
  database.close()
})

test('a temp id and its Entry change in one commit', async ({ main, server, open }) => {
  server.serverIds = ['todos']
  const tab = await open()
  const post = server.hold('POST')
  await tab.insert({ id: 'temp_1', title: 'Milk' })
  await post.arrived
  await tab.update('temp_1', { title: 'Tea' })
  server.refuse('PATCH', { status: 503, times: Number.POSITIVE_INFINITY })
  const settling = intercept(main, holds('1001'))
  post.release()
  await main.invoke(await settling)
  await main.kill()
  await main.start()
  server.setDown(true)
  await tab.restart()
  await tab.shows([{ id: 1001, title: 'Tea', pending: true }])
  expect(await tab.entries()).toMatchObject([{ op: 'update', key: 1001 }])
})

test('a full list replaces the stored rows, and unsent ones stay', async ({ server, open }) => {
  server.put('todos', { id: 'gone' })
  server.refuse('POST', { status: 503, times: Number.POSITIVE_INFINITY })
  const tab = await open()
  await tab.insert({ id: 'unsent' })
  server.remove('todos', 'gone')
  server.put('todos', { id: 'new' })
  await tab.refetch()
  const rows = [{ id: 'new' }, { id: 'unsent', pending: true }]
  await tab.shows(rows)
  // Closing stores all that is on its way.
  await tab.evaluate(() => outbox.close())
  server.setDown(true)
  await tab.restart()
  await tab.shows(rows)
})

test('windows share one leader, and keep nothing in IndexedDB', async ({ server, open }) => {
  const leader = await open()
  await leader.reaches({ leader: true })
  const follower = await open()
  const post = server.hold('POST', { applied: true })
  const write = await follower.insert({ id: 'a' })
  await post.arrived
  await leader.shows([{ id: 'a', pending: true }])
  await follower.reaches({ leader: false, inFlight: 1 })
  await leader.close()
  expect(await follower.outcome(write)).toBe('delivered')
  expect(server.writes.map(({ replayed }) => replayed)).toEqual([false, true])
  expect(await follower.evaluate(() => indexedDB.databases())).toEqual([])
})

test("users share the file, and not each other's writes", async ({ server, open }) => {
  server.setDown(true)
  const tab = await open()
  await tab.insert({ id: 'ann' })
  await tab.restart({ user: 'bob' })
  await tab.insert({ id: 'bob' })
  await tab.shows([{ id: 'bob', pending: true }])
  expect(await tab.evaluate(() => outbox.reset())).toBe(1)
  await tab.evaluate(() => outbox.setUser('ann'))
  await tab.shows([{ id: 'ann', pending: true }])
})

test('a write waits for an earlier Blob, and values reach other windows', async ({ main, open, setOffline }) => {
  const tab = await open()
  await setOffline(true)
  await tab.evaluate(async () => {
    const file = new File(['hello'], 'a.txt', { type: 'text/plain' })
    const read = file.arrayBuffer.bind(file)
    const [reading, allowed] = [Promise.withResolvers(), Promise.withResolvers()]
    file.arrayBuffer = () => {
      reading.resolve()
      return allowed.promise.then(read)
    }
    const odd = JSON.parse('{"__proto__":"\\ud800"}')
    app.track(todos.insert({ id: 'a', file, odd, map: new Map([[1n, new Date(5)]]), half: Float16Array.of(0.5) }))
    await reading.promise
    const later = app.insert({ id: 'b' })
    await invokeMain('a round trip, in which the later write could overtake')
    allowed.resolve()
    await later
  })
  await main.kill()
  await main.start()
  const other = await open()
  const seen = await other.evaluate(async () => {
    const { file, odd, map, half } = todos.get('a')
    const order = (await app.entries()).sort((a, b) => a.order - b.order).map(({ key }) => key)
    return [order, file.name, await file.text(), JSON.stringify(odd), map.get(1n).getTime(), half[0]]
  })
  expect(seen).toEqual([['a', 'b'], 'a.txt', 'hello', '{"__proto__":"\\ud800"}', 5, 0.5])
})

test('a missing IPC handler rejects ready, with the cause', async ({ main, open }) => {
  main.route = () => Promise.reject(new Error("No handler registered for 'outbox'"))
  const tab = await open({ collections: [], wait: false })
  await eventually(() => tab.evaluate(() => outbox.ready.catch(app.describe))).toMatchObject({
    code: 'storage',
    message: expect.stringContaining('No handler registered'),
  })
})
