import { eventually, expect, ONE_VERSION, test } from '../harness/fixtures.js'
import { bodies, keys } from './support.js'

test.describe('request', ONE_VERSION, () => {
  test.beforeEach(({ server }) => server.put('todos', { id: 'a', title: 'Milk', note: 'Whole' }))

  test('sends JSON with a quoted key and the encoded user, and a removed field as null', async ({ server, open }) => {
    const tab = await open({ user: 'zoë, "b"\n' })
    await tab.evaluate(() => app.save(todos.update('a', (todo) => void delete todo.note)))
    await tab.flush()
    await tab.evaluate(() => outbox.setUser(null))
    await tab.outcome(await tab.insert({ id: 'b', unset: undefined }))
    const [named, anonymous] = server.writes
    expect(named.headers).toMatchObject({
      'content-type': 'application/json',
      accept: 'application/json',
      'idempotency-key': expect.stringMatching(/^"[\da-f-]{36}"$/),
      'outbox-user': 'zo%C3%AB%2C%20%22b%22%0A',
    })
    expect(anonymous.headers).not.toHaveProperty('outbox-user')
    expect(bodies(server.writes)).toEqual([{ note: null }, { id: 'b' }])
  })

  test("returns the parsed reply, keeps the caller's headers, and gives each write its own key", async ({
    server,
    open,
  }) => {
    server.route('POST /api/echo', ({ raw, query }) => (query.empty ? undefined : { body: `${raw}` }))
    const tab = await open(async () => {
      const form = (text) => {
        const data = new FormData()
        data.set('file', new File([text], 'note.txt'))
        return data
      }
      const onInsert = async ({ request }) => {
        globalThis.replies = [
          await request('get', '/api/todos/a', undefined, { headers: { Authorization: 'Bearer token' } }),
          await request('POST', '/api/echo', { big: 10n, tags: new Set(['x']) }),
          await request('POST', '/api/echo', new Blob(['as it is'], { type: 'text/markdown' })),
          await request('POST', '/api/echo', form('first file')),
          await request('POST', '/api/echo', form('second file')),
          await request('POST', '/api/echo?empty=1'),
        ]
      }
      await app.start({ handlers: { onInsert } })
    })
    server.lose(({ query }) => query.empty)
    expect(await tab.outcome(await tab.insert({ id: 'b' }))).toBe('delivered')
    expect(await tab.evaluate(() => replies)).toEqual([
      server.rows()[0],
      { big: '10', tags: ['x'] },
      'as it is',
      expect.stringContaining('first file'),
      expect.stringContaining('second file'),
      undefined,
    ])
    expect(server.received('GET /api/todos/a')[0]).toMatchObject({
      key: undefined,
      headers: { authorization: 'Bearer token' },
    })
    expect(server.writes[1].headers['content-type']).toBe('text/markdown')
    expect(server.writes[2].headers['content-type']).toMatch(/^multipart\/form-data; boundary=/)
    expect(new Set(keys(server.writes)).size).toBe(5)
    expect(keys(server.writes.slice(5))).toEqual(keys(server.writes.slice(0, 5)))
  })

  test('times out, and is aborted with its Flight', async ({ server, open }) => {
    const tab = await open(async () => {
      let calls = 0
      const onInsert = ({ row, request }) => request('POST', '/api/todos', row, ++calls === 1 ? { timeout: 1 } : {})
      await app.start({ handlers: { onInsert } })
    })
    server.intercept('POST', () => new Promise(() => {}))
    await tab.insert({ id: 'b' })
    await eventually(() => tab.evaluate(() => app.statuses.some(({ blocked }) => blocked === 'unreachable'))).toBe(true)
    await eventually(() => server.writes.some(({ aborted }) => !aborted)).toBe(true)
    await tab.evaluate(() => outbox.close())
    await eventually(() => server.writes.every(({ aborted }) => aborted)).toBe(true)
  })

  test('404 and 410 to a DELETE are success, and other 4xx are refusals with status and body', async ({
    server,
    open,
  }) => {
    const tab = await open()
    for (const status of [404, 410]) {
      await tab.outcome(await tab.insert({ id: status }))
      server.refuse('DELETE', { status })
      expect(await tab.outcome(await tab.delete(status))).toBe('delivered')
    }
    const refusals = [
      ...[400, 403, 404, 410, 412, 413, 422].map((status) => ({ status, body: { message: `No ${status}` } })),
      { status: 409, body: { message: 'The title is taken' } },
      { status: 409, body: { message: 'The order is in progress, and cannot be changed' } },
      { status: 409, body: { message: 'Idempotency key reused with a different body' } },
      { status: 409, body: { message: 'the order is in progress', requestId: 'r1' } },
      { status: 409, body: { message: 'null value in column "idempotency_key" violates not-null constraint' } },
      { status: 400, body: 'Not JSON' },
    ]
    for (const reply of refusals) {
      server.refuse('PATCH', reply)
      const outcome = await tab.outcome(await tab.update('a', { title: 'Tea' }))
      expect(outcome, JSON.stringify(reply)).toMatchObject({ code: 'rejected', cause: reply })
    }
  })

  test("throws for a GraphQL server's errors, and not for a row that has some", async ({ server, open }) => {
    const tab = await open()
    const errors = [{ message: 'The title is taken' }]
    server.refuse('PATCH', { status: 200, body: { data: null, errors } })
    const cause = { name: 'GraphQLError', message: 'The title is taken', body: { data: null, errors } }
    expect(await tab.outcome(await tab.update('a', { title: 'Tea' }))).toMatchObject({ code: 'rejected', cause })
    expect(await tab.outcome(await tab.update('a', { errors }))).toBe('delivered')
  })

  test('needs nothing that Safari 15.4 lacks, nor does loading the wasm', async ({ server, open }) => {
    server.refuse('GET /outbox.wasm', { status: 503 })
    const tab = await open(async () => {
      const newer = [
        [AbortSignal, 'any', 'timeout'],
        [String.prototype, 'toWellFormed', 'isWellFormed'],
        [Array.prototype, 'toSorted', 'toReversed', 'toSpliced', 'with'],
        [Array, 'fromAsync'],
        [Object, 'groupBy'],
        [Map, 'groupBy'],
        [Promise, 'withResolvers', 'try'],
        [URL, 'canParse', 'parse'],
        [Response, 'json'],
        [Set.prototype, 'union', 'difference', 'intersection'],
        [Iterator.prototype, 'map', 'filter', 'find', 'some', 'every', 'forEach', 'flatMap', 'reduce', 'toArray'],
      ]
      for (const [owner, ...names] of newer) for (const name of names) delete owner[name]
      const onDelete = ({ key, fetch }) => fetch(`/api/todos/${key}`, { method: 'DELETE' })
      await app.start({ user: 'half a pair \ud83d, and a whole \ud83d\ude00', handlers: { onDelete } })
    })
    expect(await tab.outcome(await tab.insert({ id: 'b' }))).toBe('delivered')
    expect(await tab.outcome(await tab.delete('a'))).toBe('delivered')
    expect(server.rows()).toEqual([{ id: 'b' }])
    expect(server.writes[0].user).toBe('half a pair \ufffd, and a whole \ud83d\ude00')
  })

  test('a busy server, and a key that is still being processed, keep the write and its key', async ({
    server,
    open,
  }) => {
    const tab = await open()
    const replies = [
      ...[408, 425, 429, 500, 502, 504, 511].map((status) => ({ status })),
      { status: 409, body: { title: 'A request is outstanding for this Idempotency-Key' } },
      { status: 409, headers: { link: '<https://example.com/idempotency>; rel="describedby"' } },
      { status: 409, headers: { 'retry-after': '1' } },
    ]
    for (const [count, reply] of replies.entries()) {
      const mend = server.refuse('PATCH', { body: undefined, ...reply, times: Number.POSITIVE_INFINITY })
      const sent = server.writes.length
      const write = await tab.update('a', { count })
      await tab.reaches({ blocked: 'unreachable', pending: 1, failed: 0 })
      mend()
      await tab.flush()
      expect(await tab.outcome(write), JSON.stringify(reply)).toBe('delivered')
      expect(new Set(keys(server.writes.slice(sent))).size).toBe(1)
    }
  })

  test('Retry-After, in seconds or as a date, holds a write until flush', async ({ server, open }) => {
    const tab = await open()
    const after = { seconds: '600', date: new Date(Date.now() + 600_000).toUTCString() }
    for (const [id, value] of Object.entries(after)) {
      server.refuse(({ body }) => body?.id === id, { status: 429, headers: { 'retry-after': value } })
      await tab.insert({ id })
      await tab.outcome(await tab.insert({ id: `after ${id}` }))
    }
    // The usual cool-down passes twice for this write.
    for (const title of ['Tea', 'Jam']) {
      server.refuse('PATCH', { status: 503 })
      await tab.outcome(await tab.update('a', { title }))
    }
    expect(server.writes.filter(({ body }) => body.id in after)).toHaveLength(2)
    await tab.flush()
    expect(server.rows()).toHaveLength(5)
  })
})
