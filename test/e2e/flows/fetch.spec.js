import { BROKEN, eventually, expect, ONE_VERSION, test } from '../harness/fixtures.js'
import { act, entriesReach, keys, retry } from './support.js'

/** Opens an app whose onInsert, or onBatch, is this page code. `post(fetch, path, body)` is there for it. */
function openWith(open, handler, name = 'onInsert') {
  return open(
    async ([code, name]) => {
      globalThis.post = (fetch, path, body = {}) =>
        fetch(`/api/${path}`, { method: 'POST', body: JSON.stringify(body) })
      globalThis.ignore = () => {}
      const handler = new Function(`return ${code}`)()
      await app.start({ source: 'manual', handlers: { [name]: handler } })
    },
    [`${handler}`, name],
  )
}

const insert = async (tab, id = crypto.randomUUID()) => tab.outcome(await tab.insert({ id }))
const suffixes = (requests) => keys(requests).map((key) => key?.slice(36))
const GRAPHQL_ERROR = { status: 200, body: { errors: [{ message: 'No', extensions: { code: 'FORBIDDEN' } }] } }

test.describe('flight.fetch', ONE_VERSION, () => {
  test.beforeEach(({ server }) => server.route('POST /api', ({ raw }) => ({ body: { got: `${raw}` } })))

  test("takes what fetch takes, shares request's numbers, and leaves the body to the caller", async ({
    server,
    open,
  }) => {
    const tab = await openWith(open, async ({ fetch, request }) => {
      const init = { method: 'POST', headers: { Authorization: 'Bearer token' } }
      const responses = await Promise.all([
        fetch(new Request('/api/0', { ...init, body: 'first' })),
        fetch(new URL('/api/1', location.href), { ...init, body: 'second' }),
        fetch('/api/2', { method: 'post', body: 'third', headers: { 'Idempotency-Key': 'own', 'Outbox-User': 'bob' } }),
      ])
      await request('POST', '/api/3', {})
      await fetch('/api/todos')
      await post(fetch, 'graphql', { query: 'query Todos { todos { id } }' })
      await post(fetch, 'graphql', { query: 'mutation { clear }' })
      await post(fetch, 'search', { query: 'milk' })
      globalThis.replies = await Promise.all(responses.map((response) => response.json()))
    })
    expect(await insert(tab)).toBe('delivered')
    expect(await tab.evaluate(() => replies)).toEqual([{ got: 'first' }, { got: 'second' }, { got: 'third' }])
    const [first, second, third] = [0, 1, 2].map((path) => server.received(`POST /api/${path}`)[0])
    expect(first).toMatchObject({ user: 'ann', headers: { authorization: 'Bearer token' } })
    expect(second).toMatchObject({ key: `${first.key}.1`, headers: { authorization: 'Bearer token' } })
    expect(third).toMatchObject({ key: 'own', user: 'bob' })
    expect(suffixes(server.requests.slice(3))).toEqual(['.3', undefined, undefined, '.4', '.5'])
  })

  test('vetoes a return that hides a failed write, awaited or not', async ({ server, open }) => {
    const tab = await openWith(open, async ({ key, fetch }) => {
      const sent = post(fetch, 'save').catch(ignore)
      if (key !== 'hasty') await sent
    })
    for (const id of ['patient', 'hasty']) {
      server.refuse('POST')
      expect(await insert(tab, id)).toMatchObject({ cause: { status: 422, body: { message: 'Refused' } } })
    }
    server.refuse('POST', GRAPHQL_ERROR)
    expect(await insert(tab)).toMatchObject({ cause: { status: 403, message: 'No' } })
    server.intercept('POST', () => BROKEN, 1)
    expect(await insert(tab)).toBe('delivered')
    expect(server.writes.slice(3).map(({ status }) => status)).toEqual([undefined, 200])
  })

  test('does not count reads, a try that was mended, a row that is gone, or what request threw', async ({
    server,
    open,
  }) => {
    const tab = await openWith(open, async ({ fetch, request }) => {
      await fetch('/api/todos/missing')
      await post(fetch, 'graphql', { query: '{ todos { id } }' })
      await fetch('/api/todos/missing', { method: 'DELETE' })
      await request('POST', '/api/optional').catch(ignore)
      for (const _ of [1, 2]) await fetch('/api/save', { method: 'POST', body: new Uint8Array([200, 1]) })
    })
    server.refuse('POST /api/graphql', GRAPHQL_ERROR)
    server.refuse('POST /api/optional')
    server.refuse('POST /api/save', { status: 503 })
    expect(await insert(tab)).toBe('delivered')
    expect(suffixes(server.received('POST /api/save'))).toEqual(['.2', '.2'])
  })

  test('explains a throw, and never makes it a delivery', async ({ server, open }) => {
    const tab = await openWith(open, async ({ fetch }) => {
      await post(fetch, 'save')
      throw new Error('Could not save')
    })
    server.refuse('POST', { status: 403 })
    expect(await insert(tab)).toMatchObject({ cause: { message: 'Could not save', status: 403 } })
    server.refuse('POST', { status: 503 })
    expect(await insert(tab)).toMatchObject({ cause: { message: 'Could not save', status: undefined } })
    expect(server.writes.map(({ status }) => status)).toEqual([403, 503, 200])
  })

  test('in a batch, vetoes only a failure that no item reports', async ({ server, open }) => {
    const onBatch = async (writes, { fetch }) => {
      const responses = await Promise.all(writes.map(({ key }) => post(fetch, key)))
      return writes.map(({ key }, at) => (key === 'hidden' ? undefined : responses[at]))
    }
    const tab = await openWith(open, onBatch, 'onBatch')
    server.refuse(/POST \/api\/(reported|hidden)/, { times: Number.POSITIVE_INFINITY })
    await tab.outcome(await tab.insert([{ id: 'reported' }, { id: 'a' }]))
    await entriesReach(tab, [{ key: 'reported', status: 'failed' }])
    await tab.outcome(await tab.insert([{ id: 'b' }, { id: 'hidden' }]))
    await tab.reaches({ failed: 3, pending: 0, inFlight: 0 })
    await tab.shows([{ id: 'a' }])
  })

  test('in a batch, one failure does not cover for another', async ({ server, open }) => {
    const onBatch = async (writes, { fetch }) => {
      await post(fetch, 'save')
      return writes.map(({ key }) => (key === 'a' ? new Error('a is invalid') : undefined))
    }
    const tab = await openWith(open, onBatch, 'onBatch')
    const mend = server.refuse('POST', { status: 503, times: Number.POSITIVE_INFINITY })
    await tab.insert([{ id: 'a' }, { id: 'b' }])
    const invalid = { key: 'a', status: 'failed', error: { message: expect.stringContaining('a is invalid') } }
    // The Error may just as well stand for the 503, which must not roll its write back.
    await entriesReach(tab, Array(2).fill({ status: 'pending', error: { status: 503 } }))
    mend()
    await tab.flush()
    await entriesReach(tab, [invalid])
  })

  test('a write keeps its key when a request before it comes or goes, and when its body is made anew', async ({
    server,
    open,
  }) => {
    const tab = await openWith(open, async ({ fetch }) => {
      globalThis.tries = (globalThis.tries ?? 0) + 1
      if (tries !== 2) await post(fetch, tries === 1 ? 'refresh' : 'sign-in')
      if (tries === 1) await post(fetch, 'rpc', { call: 'refresh' })
      await post(fetch, 'rpc', { call: 'add' })
      for (const body of [new FormData(), new Blob(['x'])]) await fetch('/api/upload', { method: 'POST', body })
      return post(fetch, `save?try=${tries}`, { tries })
    })
    server.refuse('POST /api/save', { status: 503, times: 2 })
    expect(await insert(tab)).toBe('delivered')
    const kept = ['.2', '.3', '.4', '.5']
    expect(suffixes(server.writes)).toEqual(['', '.1', ...kept, ...kept, '.6', ...kept])
  })

  test("is aborted by the caller's signal, and with its Flight", async ({ server, open }) => {
    const tab = await openWith(open, ({ fetch }) => {
      globalThis.controller = new AbortController()
      return fetch(new Request('/api/save', { method: 'POST', signal: controller.signal }))
    })
    server.intercept('POST', () => new Promise(() => {}))
    const aborts = () => server.writes.map(({ aborted }) => !!aborted)
    await tab.insert({ id: 'a' })
    await eventually(aborts).toEqual([false])
    await tab.evaluate(() => controller.abort('Any reason'))
    await eventually(aborts).toEqual([true, false])
    await tab.evaluate(() => outbox.close())
    await eventually(aborts).toEqual([true, true])
  })

  test('a retry of a partly applied handler changes only the key of the refused write', async ({ server, open }) => {
    const tab = await openWith(open, async ({ fetch, request }) => {
      await request('POST', '/api/first')
      return post(fetch, 'second')
    })
    server.refuse('POST /api/second', { times: 2 })
    await insert(tab)
    for (const count of [4, 6]) {
      const [entry] = await entriesReach(tab, [{ status: 'failed' }])
      await retry(tab, entry)
      await tab.flush()
      expect(server.writes).toHaveLength(count)
    }
    expect(await tab.entries()).toEqual([])
    expect(new Set(keys(server.writes).map((key) => key.slice(0, 36))).size).toBe(1)
    expect(suffixes(server.writes)).toEqual(['', '.1', '', '.1-1', '', '.1-2'])
  })

  test('a retry of a write that a 200 refused has a new key', async ({ server, open }) => {
    const tab = await openWith(open, ({ request }) => request('POST', '/api/save'))
    server.refuse('POST', { status: 200, body: { status: 422, error: 'bad' } })
    await insert(tab)
    await retry(tab, (await tab.entries())[0])
    await tab.flush()
    expect(new Set(keys(server.writes)).size).toBe(2)
  })
})

/** Each is an onDelete. /api/proxy answers 404 in text, /api/missing in JSON, and /api/graphql with NOT_FOUND. */
const DOUBTFUL_404 = [
  ({ request }) => request('GET', '/api/missing'),
  ({ request }) => request('POST', '/api/missing', {}),
  ({ fetch }) => fetch('/api/missing'),
  ({ fetch }) => fetch('/api/missing', { method: 'POST' }),
  ({ fetch }) => void fetch('/api/missing', { method: 'POST' }),
  ({ fetch }) => fetch('/api/graphql', { method: 'POST', body: '{"query":"{ folder }"}' }),
  async () => (await app.load('axios')).get('/api/missing'),
  async () => (await app.load('ky')).post('/api/missing').catch((error) => ({ error })),
  () => ({ status: 404, error: '404 page not found' }),
  async () => {
    const response = await fetch('/api/proxy', { method: 'DELETE' })
    throw { status: response.status, message: await response.text() }
  },
  ({ fetch }) => fetch('/api/proxy', { method: 'DELETE' }).then(({ ok, status }) => ({ ok, status })),
  async ({ fetch }) => {
    const response = await fetch('/api/proxy', { method: 'DELETE' })
    throw { status: response.status, body: { message: await response.text() } }
  },
]

const REAL_404 = [
  ({ fetch }) => fetch('/api/missing', { method: 'DELETE' }).then(({ ok, status }) => ({ ok, status })),
  ({ fetch }) => fetch('/api/missing').then(() => fetch('/api/missing', { method: 'DELETE' })),
  ({ request }) => request('POST', '/api/graphql', { query: 'mutation { remove }' }),
  async () => (await app.load('axios')).delete('/api/missing'),
]

test("only the server's own 404 to the delete delivers it unchecked", ONE_VERSION, async ({ server, open }) => {
  const errors = [{ message: 'No', extensions: { code: 'NOT_FOUND' } }]
  server.intercept(/ \/api\/proxy/, () => ({ status: 404, body: '404 page not found' }))
  server.intercept(/ \/api\/missing/, () => ({ status: 404, body: { message: 'Not found' } }))
  server.intercept('POST /api/graphql', () => ({ status: 200, body: { errors } }))
  const handlers = [...DOUBTFUL_404, ...REAL_404]
  for (const id of handlers.keys()) server.put('todos', { id })
  const tab = await open(() => app.start({ enabled: false, handlers: { onDelete: (write) => onDelete(write) } }))
  await tab.shows(server.rows())
  for (const [id, handler] of handlers.entries()) {
    await tab.evaluate(`void (globalThis.onDelete = ${handler})`)
    const outcome = await tab.evaluate((id) => app.outcome(app.track(todos.delete(id))), id)
    expect.soft(outcome.cause?.status ?? outcome, `${handler}`).toBe(REAL_404.includes(handler) ? 'delivered' : 404)
  }
})

for (const [client, tries] of [
  ['flight.fetch', 2],
  ['its own client', 1],
]) {
  test(
    `an action that overtook a write and is refused with ${client} has ${tries} of 2 tries`,
    ONE_VERSION,
    async ({ server, open }) => {
      const tab = await open(async (isSeen) => {
        globalThis.ids = []
        const onInsert = () => new Promise((resolve) => Object.assign(globalThis, { finish: resolve }))
        await app.start({ source: 'manual', handlers: { onInsert } })
        const mutationFn = (_, flight) => {
          ids.push(flight.id)
          return (isSeen ? flight.fetch : fetch)('/api/notify', { method: 'POST' })
        }
        globalThis.pay = outbox.createOfflineAction({ name: 'pay', lane: () => 'pay', onMutate() {}, mutationFn })
      }, client === 'flight.fetch')
      server.intercept('POST /api/notify', () => ({ status: 400 }))
      await tab.insert({ id: 'slow' })
      await tab.reaches({ inFlight: 1 })
      await act(tab, 'pay', {})
      await eventually(() => server.writes.length).toBe(1)
      await tab.reaches({ inFlight: 1 })
      await tab.evaluate(() => finish())
      const [entry] = await entriesReach(tab, [{ status: 'failed' }])
      expect(server.writes).toHaveLength(tries)
      await retry(tab, entry)
      await eventually(() => tab.evaluate(() => new Set(ids).size)).toBe(tries + 1)
    },
  )
}
