// Version 2 of the app calls a todo's `title` its `text`.
import { eventually, expect, ONE_VERSION, test } from './harness/fixtures.js'
import { logText, untilStored } from './harness/log.js'
import { eggs, milk, pending, rice, summary } from './harness/rows.js'

const renamed = ({ title, ...row }) => ({ ...row, text: title })

async function version2({ throwFor, dieAt, ...options } = {}) {
  globalThis.migrated = []
  const rename = ({ title, ...row }) => (title === undefined ? row : { ...row, text: title })
  const migrate = (entry, from) => {
    migrated.push([entry.collection, entry.op, entry.key, from])
    if (entry.key === throwFor) throw new Error('No such shape')
    if (entry.key === dieAt) for (console.log('hanging'); ; );
    return { ...entry, row: entry.row && rename(entry.row), changes: entry.changes && rename(entry.changes) }
  }
  await app.start({ version: 2, migrate, ...options })
}

/** Leaves an update of milk, a delete of eggs and an insert of rice unsent, in a tab of version 1. */
async function withUnsentWrites(server, open, setOffline) {
  server.put('todos', milk, eggs)
  const tab = await open()
  await setOffline(true)
  const writes = [await tab.update('a', { title: 'Tea' }), await tab.delete('b'), await tab.insert(rice)]
  server.put('todos', renamed(milk), renamed(eggs))
  return { tab, writes }
}

const MIGRATED_REQUESTS = [
  ['DELETE /api/todos/b', undefined],
  ['PATCH /api/todos/a', { text: 'Tea' }],
  ['POST /api/todos', renamed(rice)],
]
const MIGRATED_ROWS = [{ id: 'a', text: 'Tea' }, renamed(rice)]

test('a new version wipes the Replica, and migrates each unsent write once', { tag: '@any-store' }, async ({
  server,
  open,
  setOffline,
}) => {
  const { tab } = await withUnsentWrites(server, open, setOffline)
  await tab.restart(version2)
  expect(await tab.changes()).toEqual([{ key: 'c', row: pending(renamed(rice)) }])
  expect(await tab.evaluate(() => migrated)).toEqual([
    ['todos', 'update', 'a', 1],
    ['todos', 'delete', 'b', 1],
    ['todos', 'insert', 'c', 1],
  ])
  await tab.restart(version2)
  expect(await tab.evaluate(() => migrated)).toEqual([])

  await setOffline(false)
  await tab.shows(MIGRATED_ROWS)
  await tab.flush()
  expect(summary(server.writes)).toEqual(MIGRATED_REQUESTS)
})

test(
  'with no migrate, older writes fail with their payload, and can be retried later',
  ONE_VERSION,
  async ({ server, open, setOffline }) => {
    const { tab: old, writes } = await withUnsentWrites(server, open, setOffline)
    const tab = await open({ version: 2 })
    const error = { code: 'version', message: expect.stringContaining('migrate') }
    expect(await old.outcome(writes[0])).toMatchObject(error)
    await old.close()
    expect(await tab.entries()).toMatchObject([
      { status: 'failed', error, changes: { title: 'Tea' } },
      { status: 'failed', error, op: 'delete' },
      { status: 'failed', error, row: rice },
    ])
    await setOffline(false)
    await tab.shows([renamed(milk), renamed(eggs)])
    expect(server.writes).toEqual([])

    await tab.restart(version2)
    for (const { id } of await tab.entries()) await tab.evaluate((entry) => outbox.retry(entry), id)
    await tab.flush()
    expect(summary(server.writes)).toEqual(MIGRATED_REQUESTS)
  },
)

test('where migrate throws, only that write fails', ONE_VERSION, async ({ server, open, setOffline }) => {
  const { tab } = await withUnsentWrites(server, open, setOffline)
  await tab.restart(version2, { throwFor: 'a' })
  await setOffline(false)
  await tab.flush()
  expect(summary(server.writes)).toEqual([MIGRATED_REQUESTS[0], MIGRATED_REQUESTS[2]])
  expect(await tab.entries()).toMatchObject([
    {
      status: 'failed',
      changes: { title: 'Tea' },
      error: { code: 'version', message: expect.stringContaining('No such shape') },
    },
  ])
})

test(
  'a tab that is killed in mid-migration leaves every write as it was',
  ONE_VERSION,
  async ({ server, open, setOffline, context }) => {
    const { tab: doomed } = await withUnsentWrites(server, open, setOffline)
    const debug = await context.newCDPSession(doomed)
    const hanging = doomed.waitForEvent('console', (message) => message.text() === 'hanging')
    await doomed.restart(version2, { dieAt: 'c', wait: false })
    await hanging
    const crashed = doomed.waitForEvent('crash')
    debug.send('Page.crash').catch(() => {})
    await crashed
    await doomed.close()

    const tab = await open(version2)
    expect(await tab.evaluate(() => migrated.length)).toBe(3)
    await setOffline(false)
    await tab.flush()
    expect(summary(server.writes)).toEqual(MIGRATED_REQUESTS)
  },
)

test("beside an old tab the new version leads, and migrates the old tab's new writes", {
  tag: ['@any-store', '@one-version'],
}, async ({ server, open, setOffline }) => {
  const { tab: old, writes } = await withUnsentWrites(server, open, setOffline)
  const tab = await open(version2)
  await tab.reaches({ leader: true })
  await old.reaches({ leader: false })
  await setOffline(false)
  for (const write of writes) expect(await old.outcome(write)).toBe('delivered')
  expect(summary(server.writes)).toEqual(MIGRATED_REQUESTS)

  expect(await old.outcome(await old.insert({ id: 'd', title: 'Late' }))).toBe('delivered')
  await tab.shows([...MIGRATED_ROWS, { id: 'd', text: 'Late' }])
  expect((await tab.changes()).filter(({ row }) => row?.title)).toEqual([])
  await old.shows(server.rows())
})

test('an old tab never writes the Replica', ONE_VERSION, async ({ server, open }) => {
  const old = await open()
  const tab = await open(version2)
  await old.reaches({ leader: false })
  server.put('todos', milk)
  await old.refetch()
  await old.shows([milk])
  await old.evaluate(() => outbox.close())
  await tab.flush()
  expect(await tab.rows()).toEqual([])
  expect(await logText(tab)).not.toContain('Milk')
})

test(
  'an app that is rolled back sends its own writes, and keeps the newer ones for later',
  ONE_VERSION,
  async ({ server, open, setOffline }) => {
    server.put('todos', renamed(milk))
    const tab = await open(version2)
    await untilStored(tab, 'Milk')
    await setOffline(true)
    await tab.insert(renamed(rice))
    await tab.restart({ version: 1 })
    expect(await tab.rows()).toEqual([])

    server.put('todos', milk)
    await setOffline(false)
    expect(await tab.outcome(await tab.insert(eggs))).toBe('delivered')
    await tab.shows([milk, eggs])
    await tab.reaches({ leader: true, pending: 1, failed: 0 })
    expect(summary(server.writes)).toEqual([['POST /api/todos', eggs]])

    await tab.restart(version2)
    await tab.flush()
    expect(server.writes.map(({ body }) => body)).toEqual([eggs, renamed(rice)])
    expect(await tab.evaluate(() => migrated)).toEqual([])
  },
)

test.describe('a write that has flown keeps its id', ONE_VERSION, () => {
  /** The old tab's insert is in the air when the new version opens. */
  async function upgradeInMidFlight(server, open, { applied, setup = version2 }) {
    const old = await open()
    const gate = server.hold('POST', { applied })
    await old.insert(milk)
    const { key } = await gate.arrived
    await old.close()
    return { key, tab: await open(setup) }
  }

  /** Answers a known key with its first reply, whatever the body. */
  function replayByKeyAlone(server) {
    const isRepeat = ({ key }) => server.writes.filter((request) => request.key === key).length > 1
    server.intercept(isRepeat, () => ({ body: renamed(server.rows()[0]) }))
  }

  test('and is sent in the new shape if the server never got it', async ({ server, open }) => {
    const { tab, key } = await upgradeInMidFlight(server, open, { applied: false })
    await tab.flush()
    expect(server.writes.map((request) => request.key)).toEqual([key, key])
    expect(server.rows()).toEqual([renamed(milk)])
  })

  test('and is not applied twice if the server got it', async ({ server, open }) => {
    server.serverIds = ['todos']
    replayByKeyAlone(server)
    const { tab, key } = await upgradeInMidFlight(server, open, { applied: true })
    await tab.flush()
    expect(server.writes.map((request) => request.key)).toEqual([key, key])
    expect(server.rows()).toHaveLength(1)
    expect(await tab.entries()).toEqual([])
  })

  test('even on a retry, where the server refuses a known key with another body', async ({ server, open }) => {
    server.serverIds = ['todos']
    const { tab, key } = await upgradeInMidFlight(server, open, { applied: true })
    await tab.flush()
    const [entry] = await tab.entries()
    expect(entry).toMatchObject({ status: 'failed', row: renamed(milk), error: { status: 422 } })
    await tab.evaluate((id) => outbox.retry(id).then(outbox.flush), entry.id)
    expect(server.writes.map((request) => request.key)).toEqual([key, key, key])
    expect(server.rows()).toHaveLength(1)
  })

  test('through failing for want of a migrate', async ({ server, open }) => {
    const { tab, key } = await upgradeInMidFlight(server, open, { applied: true, setup: { version: 2 } })
    await eventually(tab.entries).toMatchObject([{ status: 'failed', row: milk, error: { code: 'version' } }])
    await tab.restart(() => app.start({ version: 2, migrate: (entry) => entry }))
    const [{ id }] = await tab.entries()
    await tab.evaluate((entry) => outbox.retry(entry).then(outbox.flush), id)
    expect(server.writes).toMatchObject([{ key }, { key, replayed: true }])
    await tab.reaches({ failed: 0 })
  })
})
