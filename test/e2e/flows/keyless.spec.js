// Inserts with temp ids whose replies do not simply hold the row.
import { eventually, expect, ONE_VERSION, openPair, test } from '../harness/fixtures.js'
import { compact } from '../harness/log.js'
import { bodies, crash, entriesReach, LISTS, lines, linkTodosToLists, refused, retry } from './support.js'

test.beforeEach(({ server }) => {
  linkTodosToLists(server)
  server.serverIds = ['lists']
})

const NO_CONTENT = () => ({ status: 204 })

/** Stores each new list, with any changes, and answers with what `reply` makes of it. */
function answerLists(server, reply, changes) {
  server.route('POST /api/lists', ({ body }) => {
    return reply(server.apply('POST', 'lists', undefined, { ...body, ...changes }).body)
  })
}

/** Queues a rename and a todo behind a list's insert, which is then answered. Returns their numbers. */
async function addListAndDependents(server, tab) {
  const held = server.hold('POST /api/lists')
  await tab.insert({ id: 'temp_list', name: 'Shop' }, 'lists')
  await held.arrived
  const rename = await tab.update('temp_list', { name: 'Market' }, 'lists')
  const todo = await tab.insert({ id: 'milk', listId: 'temp_list' })
  held.release()
  return [rename, todo]
}

async function expectDeliveredUnder(id, server, tab) {
  await tab.flush()
  expect(server.rows('lists')).toContainEqual({ id, name: 'Market' })
  expect(server.rows()).toEqual([{ id: 'milk', listId: id }])
  expect(refused(server)).toEqual([])
}

const REPLIES = {
  '{ data: row }': (row) => ({ body: { data: row } }),
  '[row]': (row) => ({ body: [row] }),
}

for (const [name, reply] of Object.entries(REPLIES)) {
  test(`a reply of ${name} gives the key, with no read`, ONE_VERSION, async ({ server, open }) => {
    answerLists(server, reply)
    const tab = await open(LISTS)
    server.refuse('GET', { status: 503, times: Number.POSITIVE_INFINITY })
    await addListAndDependents(server, tab)
    await expectDeliveredUnder(1001, server, tab)
  })
}

for (const source of ['query', 'sync', 'incremental']) {
  test.describe(`with a source of the kind ${source}`, () => {
    test('a reply of { txid } leaves it to the source to show the key', async ({ server, open }) => {
      server.put('lists', { id: 7, name: 'Other', _u: 1 })
      answerLists(server, () => ({ body: { txid: 5 } }))
      const tab = await open({ ...LISTS, source })
      await addListAndDependents(server, tab)
      await expectDeliveredUnder(1001, server, tab)
      await eventually(() => tab.rows('lists')).toContainEqual({ id: 1001, name: 'Market' })
    })

    test('a temp id that the server kept is sent', async ({ server, open }) => {
      server.serverIds = []
      server.put('lists', { id: 7, name: 'Other', _u: 1 })
      answerLists(server, NO_CONTENT)
      const tab = await open({ ...LISTS, source })
      await addListAndDependents(server, tab)
      await expectDeliveredUnder('temp_list', server, tab)
    })
  })
}

test('an on-demand source is asked for the fields, and not for the temp id', async ({ server, open }) => {
  answerLists(server, NO_CONTENT)
  const tab = await open(async () => {
    await app.start()
    globalThis.filters = []
    const queryFn = ({ meta }) => {
      globalThis.filters.push(JSON.stringify(meta.loadSubsetOptions.where))
      return app.getJson('/api/lists')
    }
    app.collection('lists', { options: { syncMode: 'on-demand', queryFn } })
  })
  await addListAndDependents(server, tab)
  await expectDeliveredUnder(1001, server, tab)
  const filters = await tab.evaluate(() => globalThis.filters.join())
  expect(filters).toContain('Shop')
  expect(filters).not.toContain('temp_')
})

test('each of many lists gets its own key', async ({ server, open, setOffline }) => {
  answerLists(server, NO_CONTENT)
  const tab = await open(LISTS)
  await setOffline(true)
  await tab.evaluate(async () => {
    for (let at = 0; at < 30; at++) {
      await app.insert({ id: `temp_${at}`, name: `List ${at}` }, 'lists')
      await app.insert({ id: `todo ${at}`, listId: `temp_${at}`, at })
    }
  })
  await setOffline(false)
  await tab.flush()
  expect(server.rows().map(({ listId, at }) => listId - at)).toEqual(Array(30).fill(1001))
  expect(refused(server)).toEqual([])
})

const UNRECOGNISED = {
  'the server has changed a field': (server) => answerLists(server, NO_CONTENT, { name: 'SHOP' }),
  'two rows have its fields': (server) => {
    server.put('lists', { id: 7, name: 'Shop' })
    answerLists(server, NO_CONTENT)
  },
}

for (const [name, arrange] of Object.entries(UNRECOGNISED)) {
  test(`the dependents fail if ${name}, and a retry reads again`, ONE_VERSION, async ({ server, open }) => {
    arrange(server)
    const tab = await open(LISTS)
    for (const write of await addListAndDependents(server, tab)) {
      const message = expect.stringMatching(/reply had no key.*Return the stored row/)
      expect(await tab.outcome(write)).toMatchObject({ code: 'dependency', message })
    }
    expect(lines(server.writes)).toEqual(['POST /api/lists'])

    server.remove('lists', 7)
    server.put('lists', { id: 1001, name: 'Shop' })
    const [first] = await entriesReach(tab, [{ status: 'failed' }, { status: 'failed' }])
    await retry(tab, first)
    await expectDeliveredUnder(1001, server, tab)
  })
}

test('later writes wait out an outage, a compaction and a crash of the leader', async ({ server, open }) => {
  answerLists(server, NO_CONTENT)
  const [leader, follower] = await openPair(open, LISTS)
  const endOutage = server.refuse('GET /api/lists', { status: 503, times: Number.POSITIVE_INFINITY })
  await leader.outcome(await leader.insert({ id: 'temp_list', name: 'Shop' }, 'lists'))
  await compact(leader)
  await crash(leader)
  await follower.restart({ ...LISTS, wait: false })
  await follower.shows([{ id: 'temp_list', name: 'Shop' }], 'lists')
  const reads = server.received('GET /api/lists').length
  await follower.update('temp_list', { name: 'Market' }, 'lists')
  await follower.insert({ id: 'milk', listId: 'temp_list' })
  await eventually(() => server.received('GET /api/lists').length).toBeGreaterThan(reads + 1)
  expect(lines(server.writes)).toEqual(['POST /api/lists'])

  endOutage()
  await expectDeliveredUnder(1001, server, follower)
  await follower.shows([{ id: 1001, name: 'Market' }], 'lists')
})

const ACTION_REPLIES = {
  'the row, with no read': { reply: (row) => ({ body: row }), reads: false },
  nothing: { reply: NO_CONTENT, reads: true },
  'another row': { reply: () => ({ body: { id: 5, owner: 'ann' } }), reads: true },
}

for (const [name, { reply, reads }] of Object.entries(ACTION_REPLIES)) {
  test(`an action's temp row gets its key if the reply is ${name}`, async ({ server, open }) => {
    answerLists(server, reply)
    const tab = await open(LISTS)
    if (!reads) server.refuse('GET', { status: 503, times: Number.POSITIVE_INFINITY })
    const held = server.hold('POST /api/lists')
    await tab.evaluate(() => {
      const onMutate = (list) => void lists.insert({ id: 'temp_list', ...list })
      const mutationFn = (list, { request }) => request('POST', '/api/lists', list)
      return app.save(outbox.createOfflineAction({ name: 'add', onMutate, mutationFn })({ name: 'Shop' }))
    })
    await tab.update('temp_list', { name: 'Market' }, 'lists')
    await tab.insert({ id: 'milk', listId: 'temp_list' })
    held.release()
    await expectDeliveredUnder(1001, server, tab)
    await tab.shows([{ id: 1001, name: 'Market' }], 'lists')
  })
}

test("a write's original and metadata get the key too", ONE_VERSION, async ({ server, open }) => {
  answerLists(server, NO_CONTENT)
  server.route('POST /api/seen', () => {})
  const tab = await open(async () => {
    const onUpdate = ({ original, request }) => request('POST', '/api/seen', { original })
    const onInsert = ({ metadata, request }) => request('POST', '/api/seen', { metadata })
    await app.start({ collections: [] })
    await app.collection('lists', { handlers: { onUpdate } }).preload()
    await app.collection('todos', { handlers: { onInsert } }).preload()
  })
  const held = server.hold('POST /api/lists')
  await tab.insert({ id: 'temp_list', name: 'Shop' }, 'lists')
  await held.arrived
  await tab.update('temp_list', { name: 'Market' }, 'lists')
  await tab.evaluate(() => app.save(todos.insert({ id: 'milk' }, { metadata: { list: 'temp_list' } })))
  held.release()
  await tab.flush()
  expect(bodies(server.received('POST /api/seen'))).toEqual(
    expect.arrayContaining([{ original: { id: 1001, name: 'Shop' } }, { metadata: { list: 1001 } }]),
  )
})
