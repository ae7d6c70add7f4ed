import { entriesReach, keys, lines, retry } from '../e2e/flows/support.js'
import { eventually, expect, ONE_VERSION, openPair, test } from '../e2e/harness/fixtures.js'

const ROW = { id: 'a', title: 'Milk', done: false, version: 1 }
const MERGE = { handlers: { onConflict: 'merge' } }

/** Writes as a colleague would. */
function change(server, changes, id = 'a') {
  const row = server.rows().find((other) => other.id === id)
  server.put('todos', { ...row, ...changes, version: row.version + 1 })
}

/** Has the backend refuse an edit of any version but the current one. */
function checkVersions(server, refusal = () => ({ status: 412 })) {
  server.route(/^(PATCH|DELETE)/, ({ method, path, headers, body }) => {
    const id = path.split('/').at(-1)
    const row = server.rows().find((other) => other.id === id)
    if (row && headers['if-match'] !== `${row.version}`) return refusal(row)
    return server.apply(method, 'todos', id, { ...body, version: row?.version + 1 })
  })
}

async function withVersions({ asks, reads, fold, randomKeys } = {}) {
  const send = (method) => (write) =>
    write.request(method, `/api/todos/${write.key}`, write.changes, { headers: { 'If-Match': write.original.version } })
  globalThis.asked = []
  globalThis.errors = []
  const decide = async (conflict) => {
    asked.push(conflict)
    const { changes, theirs } = conflict
    if (changes.title === 'Drop') return undefined
    if (changes.title === 'Throw') throw new RangeError('Ask the user')
    return changes.title && theirs ? { title: `${theirs.title} and ${changes.title}` } : changes
  }
  const read = reads ? (key, { request }) => request('GET', `/api/todos/${key}`) : undefined
  const handlers = {
    onUpdate: send('PATCH'),
    onDelete: send('DELETE'),
    onConflict: asks ? decide : 'merge',
    read,
    fold,
    randomKeys,
  }
  await app.start({ handlers, onError: (error) => errors.push(error.name) })
}

test('offline edits merge by field, over a backend with no version check', async ({ server, open, setOffline }) => {
  const [b, c, d] = ['b', 'c', 'd'].map((id) => ({ ...ROW, id }))
  server.put('todos', ROW, b, c, d)
  const [leader, tab] = await openPair(open, MERGE)
  await tab.shows([ROW, b, c, d])
  await setOffline(true)
  for (const id of ['a', 'b', 'c']) await tab.update(id, { title: 'Mine' })
  await tab.delete('d')
  change(server, { done: true })
  change(server, { title: 'Theirs' }, 'b')
  server.remove('todos', 'c')
  change(server, { done: true }, 'd')
  await tab.restart()
  await setOffline(false)
  await leader.reaches({ pending: 0, inFlight: 0, failed: 3 })
  expect(lines(server.writes)).toEqual(['PATCH /api/todos/a'])

  await leader.close()
  await tab.restart()
  const error = { code: 'conflict' }
  const failed = await entriesReach(tab, [
    { key: 'b', error, conflict: { original: b, theirs: { title: 'Theirs' }, fields: ['title'] } },
    { key: 'c', error, conflict: { original: c, fields: ['title'] } },
    { key: 'd', error, conflict: { fields: ['done', 'version'] } },
  ])
  expect(failed[1].conflict.theirs).toBeUndefined()
  await tab.evaluate((id) => outbox.retry(id, { changes: { title: 'Both' } }), failed[0].id)
  await retry(tab, failed[1])
  await retry(tab, failed[2])
  await tab.flush()
  const rows = [
    { ...ROW, title: 'Mine', done: true, version: 2 },
    { ...b, title: 'Both', version: 2 },
    { ...c, title: 'Mine' },
  ]
  expect(server.rows()).toEqual(rows)
  await tab.shows(rows)
})

for (const [how, options, refusal, reads] of [
  ['the source', {}, undefined, ['GET /api/todos']],
  ['read', { reads: true }, undefined, ['GET /api/todos/a']],
  ['the refusal', {}, (current) => ({ status: 409, body: { message: 'Stale', current } }), []],
]) {
  test(`a refused edit goes again under a new key, over the row from ${how}`, ONE_VERSION, async ({ server, open }) => {
    server.put('todos', ROW)
    checkVersions(server, refusal)
    const [leader, tab] = await openPair(open, withVersions, options)
    await tab.shows([ROW])
    await leader.shows([ROW])
    change(server, { done: true })
    expect(await tab.outcome(await tab.update('a', { title: 'Tea' }))).toBe('delivered')
    const [first, second] = server.writes
    const between = server.requests.slice(server.requests.indexOf(first) + 1, server.requests.indexOf(second))
    expect(lines(between)).toEqual(reads)
    expect(new Set(keys(server.writes)).size).toBe(2)
    await tab.shows([{ ...ROW, title: 'Tea', done: true, version: 3 }])
  })
}

test('the hook decides: it rewrites, drops or throws', ONE_VERSION, async ({ server, open }) => {
  server.put('todos', ROW)
  checkVersions(server)
  const [leader, tab] = await openPair(open, withVersions, { asks: true })
  const edit = async (title) => {
    await tab.refetch()
    await tab.shows(server.rows())
    change(server, { title: `Theirs ${server.rows()[0].version}` })
    return tab.outcome(await tab.update('a', { title }))
  }
  expect(await edit('Tea')).toBe('delivered')
  expect(server.rows()[0].title).toBe('Theirs 1 and Tea')
  const theirs = { ...ROW, title: 'Theirs 1', version: 2 }
  expect(await leader.evaluate(() => asked)).toEqual([
    { key: 'a', op: 'update', original: ROW, changes: { title: 'Tea' }, theirs, fields: ['title'] },
  ])
  expect(await edit('Drop')).toMatchObject({ code: 'discarded' })
  await tab.shows(server.rows())
  expect(await edit('Throw')).toMatchObject({ code: 'conflict', cause: { name: 'RangeError' } })
  await entriesReach(tab, [{ conflict: { theirs: server.rows()[0] } }])
  expect(await leader.evaluate(() => errors)).toEqual(['RangeError'])
})

test('a resolved write keeps its new key across a reload', ONE_VERSION, async ({ server, open }) => {
  server.put('todos', ROW)
  checkVersions(server)
  const [leader, tab] = await openPair(open, withVersions, { asks: true, reads: true })
  await tab.shows([ROW])
  change(server, { title: 'Theirs' })
  const isResolved = ({ body }) => body?.title === 'Theirs and Tea'
  const held = server.hold(isResolved)
  await tab.update('a', { title: 'Tea' })
  await held.arrived
  await tab.restart()
  await leader.close()
  held.release()
  await tab.flush()
  await tab.shows([{ ...ROW, title: 'Theirs and Tea', version: 3 }])
  const resolved = keys(server.writes.filter(isResolved))
  expect(resolved).toEqual([resolved[0], resolved[0]])
  expect(await tab.evaluate(() => asked)).toEqual([])
})

test('the hook can bring back a row that is gone', ONE_VERSION, async ({ server, open }) => {
  server.put('todos', ROW)
  const tab = await open(withVersions, { asks: true, reads: true })
  server.remove('todos', 'a')
  expect(await tab.outcome(await tab.update('a', { title: 'Tea' }))).toBe('delivered')
  expect(server.rows()).toEqual([{ ...ROW, title: 'Tea' }])
})

/** Has the backend store an insert with changes of its own, lose the reply, and refuse the next try. */
function loseInsert(server, changes) {
  server.route('POST', ({ body }) => {
    server.put('todos', { ...body, ...changes })
    return { status: 400 }
  })
  server.lose('POST')
}

for (const [changes, outcome] of [
  [{ version: 7 }, 'delivered'],
  [{ title: 'Theirs' }, expect.objectContaining({ code: 'rejected' })],
]) {
  const name = `a row that is brought back, and found with another ${Object.keys(changes)}, is judged by the user's changes`
  test(name, ONE_VERSION, async ({ server, open }) => {
    server.put('todos', ROW)
    const tab = await open(withVersions, { asks: true, reads: true, randomKeys: true })
    server.remove('todos', 'a')
    loseInsert(server, changes)
    expect(await tab.outcome(await tab.update('a', { title: 'Tea' }))).toEqual(outcome)
  })
}

test('with randomKeys, an insert is found though someone has edited its row', ONE_VERSION, async ({ server, open }) => {
  const tab = await open(withVersions, { randomKeys: true })
  loseInsert(server, { title: 'Theirs' })
  expect(await tab.outcome(await tab.insert(ROW))).toBe('delivered')
  await tab.shows([{ ...ROW, title: 'Theirs' }])
})

test(
  "a later edit does not pass over a change that an earlier one's merge met",
  ONE_VERSION,
  async ({ server, open, setOffline }) => {
    server.put('todos', ROW)
    checkVersions(server)
    const tab = await open(withVersions, { fold: false })
    await setOffline(true)
    await tab.update('a', { done: true })
    await tab.update('a', { done: false })
    await tab.update('a', { title: 'Mine' })
    change(server, { title: 'Theirs' })
    await setOffline(false)
    await entriesReach(tab, [{ status: 'failed', conflict: { fields: ['title'] } }])
    expect(server.rows()).toEqual([{ ...ROW, title: 'Theirs', version: 4 }])
  },
)

test(
  'a row that keeps changing, and a 409 that is no conflict, end as failures',
  ONE_VERSION,
  async ({ server, open }) => {
    server.put('todos', ROW, { ...ROW, id: 'b' })
    server.route('PATCH /api/todos/a', () => {
      change(server, {})
      return { status: 412 }
    })
    server.route('PATCH /api/todos/b', () => ({ status: 409, body: { message: 'That title is taken' } }))
    const tab = await open(withVersions, { reads: true })
    expect((await tab.outcome(await tab.update('a', { title: 'Tea' }))).message).toContain('changed again each time')
    expect(server.writes).toHaveLength(10)
    const taken = await tab.outcome(await tab.update('b', { title: 'Tea' }))
    expect(taken).toMatchObject({ code: 'rejected', cause: { status: 409 } })
  },
)

test('a batch that is refused for one conflict delivers the rest', ONE_VERSION, async ({ server, open }) => {
  server.put('todos', ROW, { ...ROW, id: 'b' })
  server.route('POST /api/batch', ({ body }) => {
    const isStale = ({ key, original }) =>
      original && server.rows().find(({ id }) => id === key).version !== original.version
    if (body.some(isStale)) return { status: 409 }
    for (const { key, row, changes } of body) row ? server.put('todos', row) : change(server, changes, key)
  })
  const [, tab] = await openPair(open, () =>
    app.start({
      handlers: { onConflict: 'merge', onBatch: (writes, { request }) => request('POST', '/api/batch', writes) },
    }),
  )
  await eventually(() => tab.rows()).toHaveLength(2)
  change(server, { title: 'Theirs' })
  await tab.evaluate(() => {
    app.track(todos.update(['a', 'b'], (drafts) => drafts.map((draft) => Object.assign(draft, { title: 'Mine' }))))
    return app.insert({ id: 'c', title: 'New' })
  })
  await tab.flush()
  expect(server.rows().map(({ title }) => title)).toEqual(['Theirs', 'Mine', 'New'])
  await entriesReach(tab, [{ key: 'a', conflict: { fields: ['title'] } }])
})

test(
  'a read that meets a 401 renews the session, and holds the write until then',
  ONE_VERSION,
  async ({ server, open, setOffline }) => {
    server.put('todos', ROW)
    const tab = await open(() => {
      const onUnauthorized = () => new Promise((resolve) => Object.assign(globalThis, { signIn: resolve }))
      const read = (key, { request }) => request('GET', `/api/todos/${key}`)
      return app.start({ onUnauthorized, handlers: { onConflict: 'merge', read } })
    })
    await setOffline(true)
    const write = await tab.update('a', { title: 'Tea' })
    const renew = server.refuse('GET /api/todos/a', { status: 401, times: Number.POSITIVE_INFINITY })
    await setOffline(false)
    await tab.reaches({ blocked: 'unauthorized', pending: 1 })
    expect(server.writes).toEqual([])
    renew()
    await tab.evaluate(() => signIn())
    expect(await tab.outcome(write)).toBe('delivered')
  },
)

test('an edit made while the API is down, with the browser online, undoes no later change', async ({
  server,
  open,
}) => {
  server.put('todos', { id: 'a', title: 'Milk' })
  const setup = { handlers: { onConflict: 'merge' } }
  const tab = await open(setup)
  server.setDown(true)
  await tab.update('a', { title: 'Mine' })
  await tab.reaches({ blocked: 'unreachable', inFlight: 0 })
  server.put('todos', { id: 'a', title: 'Theirs' })
  await tab.evaluate(() => outbox.close())
  server.setDown(false)
  await tab.restart()
  await tab.reaches({ failed: 1 })
  expect(server.rows()).toEqual([{ id: 'a', title: 'Theirs' }])

  const [{ id, conflict }] = await tab.entries()
  expect(conflict.fields).toEqual(['title'])
  await tab.evaluate((entry) => outbox.retry(entry), id)
  await tab.flush()
  expect(server.rows()).toEqual([{ id: 'a', title: 'Mine' }])
})
