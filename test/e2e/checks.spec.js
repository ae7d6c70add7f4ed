// Where an answer leaves it in doubt whether the server has a write, a read of the source decides.
import { entriesReach } from './flows/support.js'
import { eventually, expect, ONE_VERSION, test } from './harness/fixtures.js'
import { eggs, milk } from './harness/rows.js'

const PROXY_404 = { status: 404, body: '404 page not found', headers: { 'content-type': 'text/plain' } }
const ALWAYS = Number.POSITIVE_INFINITY
const LIST = /^GET .api.todos$/

/** Starts an app whose backend has no idempotency keys. Each source shows all rows. */
async function start({ kind, keyFields = ['id'], watch = true, concurrency }) {
  await app.start({ collections: [], concurrency })
  const getKey = (row) => keyFields.map((field) => row[field]).join('/')
  const fetchSubset = (subset) => {
    const { filters } = app.db.parseLoadSubsetOptions(subset)
    const wanted = filters.map(({ field, value }) => [field[0], [value].flat().join()])
    return app.getJson(`/api/todos?${new URLSearchParams(wanted)}`)
  }
  const commitAll = ({ begin, write, commit }, rows) => {
    begin()
    for (const value of rows) write({ type: 'insert', value })
    commit()
  }
  const custom = (sync, options) => ({ id: 'todos', getKey, sync: { sync }, ...options })
  const onDemand = { syncMode: 'on-demand' }
  const sources = {
    query: () => app.sources.query('todos', { staleTime: Number.POSITIVE_INFINITY }),
    stream: () => app.sources.sync('todos'),
    cursor: () => app.sources.incremental('todos'),
    silent: () => app.sources.manual('todos'),
    'on-demand query': () =>
      app.sources.query('todos', {
        ...onDemand,
        getKey,
        staleTime: Number.POSITIVE_INFINITY,
        queryFn: ({ meta }) => fetchSubset(meta.loadSubsetOptions),
      }),
    'on-demand custom': () =>
      custom((params) => {
        params.markReady()
        return { loadSubset: async (subset) => commitAll(params, await fetchSubset(subset)) }
      }, onDemand),
  }
  const onInsert = ({ row, request }) =>
    request('POST', '/api/todos', row, { headers: { 'Idempotency-Key': crypto.randomUUID() } })
  // A test can put its own in the page's `onDelete`.
  const onDelete = (write) => (globalThis.onDelete ?? app.rest('todos').onDelete)(write)
  app.collection('todos', { source: sources[kind](), handlers: { onInsert, onDelete }, watch: false })
  if (!watch) return
  globalThis.live = app.db.createLiveQueryCollection((query) => query.from({ todos }))
  live.subscribeChanges(() => {})
  await live.preload()
}

/** Lists rows by field, or the changes after a cursor. */
function serveReads(server) {
  const last = new Map()
  let stamp = 0
  server.route(LIST, ({ query: { after, ...wanted } }) => {
    const matches = (row) => Object.entries(wanted).every(([name, values]) => values.split(',').includes(row[name]))
    const gone = [...last.keys()].filter((id) => !server.rows().some((row) => row.id === id))
    for (const row of server.rows()) last.set(row.id, row)
    const rows = [...server.rows().filter(matches), ...(after ? gone.map((id) => ({ id, deleted: true })) : [])]
    stamp++
    return { body: rows.map((row) => ({ ...row, _u: stamp })) }
  })
}

async function openWith({ server, open }, options, ...rows) {
  server.put('todos', ...rows)
  serveReads(server)
  const tab = await open(start, options)
  if (options.watch !== false) await eventually(async () => (await tab.rows()).length).toBe(rows.length)
  return tab
}

/** A write is tried again only once its check has been answered. */
const triedTwice = (server, match) => eventually(() => server.received(match).length).toBeGreaterThan(1)

for (const kind of ['query', 'stream', 'cursor', 'on-demand query', 'on-demand custom']) {
  test.describe(`with a source that is: ${kind}`, () => {
    test("a DELETE that gets a proxy's 404 waits while the row is there, until a try works", async ({
      server,
      open,
    }) => {
      const tab = await openWith({ server, open }, { kind }, milk)
      server.refuse('DELETE', PROXY_404)
      expect(await tab.outcome(await tab.delete('a'))).toBe('delivered')
      expect(server.writes.map(({ status }) => status)).toEqual([404, 204])
      expect(server.rows()).toEqual([])
    })

    test("a DELETE that gets a proxy's 404 is delivered once the source lacks the row", async ({ server, open }) => {
      const tab = await openWith({ server, open }, { kind }, milk, eggs)
      server.refuse('DELETE', { ...PROXY_404, times: ALWAYS })
      const write = await tab.delete('a')
      await triedTwice(server, 'DELETE')
      expect(await tab.state(write)).toBe('persisting')
      server.remove('todos', 'a')
      expect(await tab.outcome(write)).toBe('delivered')
      expect(await tab.rows()).toMatchObject([eggs])
    })

    test('an insert whose reply is lost, and that then gets 409, is delivered', async ({ server, open }) => {
      const tab = await openWith({ server, open }, { kind }, milk)
      server.lose('POST')
      expect(await tab.outcome(await tab.insert(eggs))).toBe('delivered')
      expect(server.writes.map(({ status }) => status)).toEqual([undefined, 409])
      await eventually(() => tab.rows()).toMatchObject([milk, eggs])
    })

    test("an insert whose key is another row's fails, though a reply was lost", async ({ server, open }) => {
      const tab = await openWith({ server, open }, { kind }, milk)
      server.route('POST', ({ body }) => {
        server.put('todos', { ...body, title: 'Theirs' })
        return { status: 409 }
      })
      server.lose('POST')
      expect(await tab.outcome(await tab.insert(eggs))).toMatchObject({ code: 'rejected' })
      await entriesReach(tab, [{ status: 'failed', error: { status: 409 } }])
    })
  })
}

test('a source that is ready with no list is no evidence', async ({ server, open }) => {
  const tab = await openWith({ server, open }, { kind: 'silent' })
  await tab.evaluate((row) => app.feed.list([row]), milk)
  server.refuse('DELETE', { ...PROXY_404, times: ALWAYS })
  const write = await tab.delete('a')
  await triedTwice(server, 'DELETE')
  expect(await tab.state(write)).toBe('persisting')
})

for (const kind of ['query', 'on-demand query']) {
  test(`a read that fails is no evidence (${kind})`, async ({ server, open }) => {
    const tab = await openWith({ server, open }, { kind }, milk)
    server.refuse(/^(GET|DELETE) .api/, { ...PROXY_404, times: ALWAYS })
    const write = await tab.delete('a')
    await triedTwice(server, 'DELETE')
    expect(await tab.state(write)).toBe('persisting')
  })

  test(`a fetch that began before the answer is no evidence (${kind})`, async ({ server, open }) => {
    const tab = await openWith({ server, open }, { kind, watch: false })
    const early = server.hold(LIST, { applied: true })
    await tab.evaluate(() => {
      globalThis.live = app.db.createLiveQueryCollection((query) =>
        query.from({ todos }).where(({ todos }) => app.db.eq(todos.id, 'b')),
      )
      live.subscribeChanges(() => {})
    })
    await early.arrived
    server.lose('POST')
    const write = await tab.insert(eggs)
    await triedTwice(server, 'POST')
    await entriesReach(tab, [{ tries: 2 }])
    early.release()
    expect(await tab.outcome(write)).toBe('delivered')
  })

  test(`checks that come together share their reads (${kind})`, ONE_VERSION, async ({ server, open }) => {
    const rows = Array.from({ length: 500 }, (_, at) => ({ id: `row-${at}` }))
    const tab = await openWith({ server, open }, { kind, concurrency: rows.length }, ...rows)
    await tab.evaluate((count) => {
      const all = Promise.withResolvers()
      let sent = 0
      globalThis.onDelete = () => {
        if (++sent === count) all.resolve()
        return all.promise.then(() => Promise.reject({ status: 404, body: '404 page not found' }))
      }
    }, rows.length)
    for (const { id } of rows) server.remove('todos', id)
    expect(await tab.outcome(await tab.delete(rows.map(({ id }) => id)))).toBe('delivered')
    // Besides the checks' there are the first load, a restart's, and a refetch after the deliveries.
    const forChecks = kind === 'query' ? 1 : rows.length / 25
    expect(server.received(LIST).length).toBeGreaterThan(forChecks)
    expect(server.received(LIST).length).toBeLessThanOrEqual(forChecks + 4)
  })
}

for (const kind of ['query', 'stream', 'on-demand query']) {
  for (const state of ['idle', 'cleaned-up']) {
    test(`a collection that is ${state} is started for a check (${kind})`, async ({ server, open }) => {
      const tab = await openWith({ server, open }, { kind, watch: false })
      const first = server.hold('POST', { applied: true })
      await tab.insert(eggs)
      await first.arrived
      const second = server.hold('POST')
      await tab.restart()
      await second.arrived
      if (state === 'cleaned-up') await tab.evaluate(() => todos.preload().then(() => todos.cleanup()))
      expect(await tab.evaluate(() => todos.status)).toBe(state)
      second.release()
      await tab.flush()
      expect(await tab.entries()).toEqual([])
      expect(server.writes.at(-1).status).toBe(409)
    })
  }
}

test("an on-demand query is asked for just the key's fields, and lets the subset go", async ({ server, open }) => {
  const tab = await openWith({ server, open }, { kind: 'on-demand query', keyFields: ['list', 'id'], watch: false })
  server.lose('POST')
  expect(await tab.outcome(await tab.insert({ ...eggs, list: 'home' }))).toBe('delivered')
  expect(server.received(LIST).map(({ query }) => query)).toEqual([{ list: 'home', id: 'b' }])
  expect(await tab.evaluate(() => app.queryClient.getQueryCache().findAll({ type: 'active' }).length)).toBe(0)
})

test('an on-demand query that still has the row is not restarted', async ({ server, open }) => {
  const tab = await openWith({ server, open }, { kind: 'on-demand query' }, milk)
  server.refuse('DELETE', PROXY_404)
  const retry = server.hold('DELETE')
  await tab.delete('a')
  await retry.arrived
  expect(server.received(LIST).map(({ query }) => query)).toEqual([{}, { id: 'a' }])
})

test('fields are compared as JSON carries them', ONE_VERSION, async ({ server, open }) => {
  const CASES = {
    date: [{ at: '2030-01-01T01:00:00+01:00' }, 'delivered'],
    'other date': [{ at: '2030-01-01T01:00:00Z' }, 'rejected'],
    nothing: [{ left: null, extra: 1 }, 'delivered'],
    'not nothing': [{ left: 0 }, 'rejected'],
    file: [{ file: 'https://example.com/a.png' }, 'delivered'],
    containers: [{ big: 7, tags: ['a'], sizes: { s: 1 }, lines: [{ n: 1 }] }, 'delivered'],
    'longer list': [{ tags: ['a', null] }, 'rejected'],
    'other line': [{ lines: [{ n: 2 }] }, 'rejected'],
  }
  server.put('todos', ...Object.entries(CASES).map(([id, [fields]]) => ({ id, ...fields })))
  const tab = await open(async () => {
    const tried = new Set()
    const onInsert = ({ key }) => {
      if (tried.has(key)) throw Object.assign(new Error('Taken'), { status: 409 })
      tried.add(key)
      throw new TypeError('Failed to fetch')
    }
    const queryFn = () => (tried.size ? app.getJson('/api/todos') : [])
    await app.start({ collections: [] })
    await app.collection('todos', { options: { queryFn }, handlers: { onInsert } }).preload()
  })
  const outcomes = await tab.evaluate(async () => {
    const at = new Date('2030-01-01T00:00:00Z')
    const rows = {
      date: { at },
      'other date': { at },
      nothing: { left: undefined, absent: null },
      'not nothing': { left: null },
      file: { file: new Blob(['a']) },
      containers: { big: 7n, tags: new Set(['a']), sizes: new Map([['s', 1]]), lines: [{ n: 1, note: undefined }] },
      'longer list': { tags: ['a'] },
      'other line': { lines: [{ n: 1 }] },
    }
    const writes = Object.entries(rows).map(([id, fields]) => app.track(todos.insert({ id, ...fields })))
    return (await Promise.all(writes.map(app.outcome))).map((outcome) => outcome.code ?? outcome)
  })
  expect(outcomes).toEqual(Object.values(CASES).map(([, outcome]) => outcome))
})
