// On-demand queries, and reads that fail.
import { ALWAYS, eventually, expect, test, WRAPPED_ONLY } from './support/fixtures.js'

const rows = [1, 2, 3, 4, 5].map((rank) => ({ id: `r${rank}`, list: 'home', rank }))
const [, second, third, fourth, fifth] = rows
const LATEST_THREE = { source: 'onDemand', view: { order: 'desc', limit: 3 } }

const CHANGES = {
  deleted: (server) => server.remove('todos', fifth.id),
  moved: (server) => server.put('todos', { ...fifth, rank: 0 }),
}

test.beforeEach(({ server }) => server.put('todos', ...rows))

for (const [name, change] of Object.entries(CHANGES)) {
  test(`the latest three lose a row that was ${name} while the app was closed`, async ({
    server,
    start,
    untilStored,
  }) => {
    const tab = await start(LATEST_THREE)
    await tab.lists([fifth, fourth, third])
    await untilStored(LATEST_THREE, [fifth, fourth, third])
    change(server)
    await tab.restart()
    await eventually(tab.list).toEqual([fourth, third, second])
    await tab.refetch()
    await eventually(tab.list).toEqual([fourth, third, second])
  })
}

test('a list that is read once after one of its rows is whole', async ({ start }) => {
  const tab = await start({ source: 'onDemand', view: { id: third.id } })
  await tab.lists([third])
  const list = await tab.evaluate(() => single.once({ list: 'home' }))
  expect(list).toEqual(rows)
})

test(
  'a stored list with a limit shows while the server hangs',
  WRAPPED_ONLY,
  async ({ server, start, untilStored }) => {
    const tab = await start(LATEST_THREE)
    await untilStored(LATEST_THREE, [fifth, fourth, third])
    const read = server.hold('GET /api/todos', ALWAYS)
    await tab.restart()
    await read.arrived
    // A source may hold stored rows back for a second.
    await eventually(tab.view).toMatchObject({ status: 'ready', rows: [fifth, fourth, third] })
  },
)

for (const [name, source] of [
  ['the first fetch', 'eager'],
  ['a subset', 'onDemand'],
]) {
  test(`a 403 to ${name} reaches the error boundary`, async ({ server, start }) => {
    server.refuse('GET /api/todos', { status: 403, ...ALWAYS })
    const tab = await start({ source, view: { hook: 'suspense', list: 'home' } })
    await eventually(async () => (await tab.view()).status).not.toBe('suspended')
    await eventually(tab.view).toMatchObject({ status: 'error boundary', errors: ['The server answered 403'] })
  })
}
