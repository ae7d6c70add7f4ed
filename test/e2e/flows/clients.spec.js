import { BROKEN, eventually, expect, ONE_VERSION, test } from '../harness/fixtures.js'
import { entriesReach, keys } from './support.js'

async function withClient(name) {
  const [axios, ky] = [await app.load('axios'), await app.load('ky')]
  const headers = (id) => ({ 'Idempotency-Key': `"${id}"`, 'Content-Type': 'application/json' })
  const viaFetch = (method, url, body, { id }) =>
    fetch(url, { method, headers: headers(id), body: JSON.stringify(body), signal: AbortSignal.timeout(timeout) })
  const viaKy = (method, url, json, { id }) => ky(url, { method, json, headers: headers(id), retry: 0, timeout }).json()
  const send = {
    request: (method, url, body, { request }) => request(method, url, body, { timeout }),
    fetch: viaFetch,
    'fetch and json()': async (...call) => {
      const response = await viaFetch(...call)
      if (!response.ok) throw response
      return response.json()
    },
    axios: (method, url, data, { id }) => axios({ method, url, data, headers: headers(id), timeout }),
    ky: viaKy,
    "ky inside the app's own error": (...call) =>
      viaKy(...call).catch((cause) => Promise.reject(new Error('Could not save', { cause }))),
  }[name]
  globalThis.timeout = 60_000
  await app.start({ handlers: { onUpdate: (write) => send('PATCH', `/api/todos/${write.key}`, write.changes, write) } })
}

const page = (status) => ({ status, headers: { 'content-type': 'text/html' }, body: '<!DOCTYPE html><h1>Sign in</h1>' })

const TROUBLES = {
  'an expired session': { reply: { status: 401 }, blocked: 'unauthorized' },
  'a redirect to a sign-in page': { reply: { status: 303, headers: { location: '/sign-in' } } },
  'a redirect that keeps the method': { reply: { status: 302, headers: { location: '/sign-in' } } },
  'a captive portal': { reply: page(200) },
  'a 503': { reply: { status: 503, body: 'Back soon' } },
  'a key that is being processed': {
    reply: { status: 409, body: { detail: 'A request with this key is being processed' } },
  },
  'a dead network': { reply: BROKEN },
  'a time-out': { reply: new Promise(() => {}), timeout: 50 },
}

test.beforeEach(({ server }) => {
  server.put('todos', { id: 'a' })
  server.intercept(/ \/sign-in$/, ({ method }) => page(method === 'GET' ? 200 : 404))
})

for (const client of ['request', 'fetch', 'fetch and json()', 'axios', 'ky', "ky inside the app's own error"]) {
  test(`with ${client}, only a refusal costs a write`, ONE_VERSION, async ({ server, open }) => {
    const tab = await open(withClient, client)
    const setTimeLimit = (limit) => tab.evaluate((timeout) => void Object.assign(globalThis, { timeout }), limit)
    for (const [title, { reply, blocked = 'unreachable', timeout = 60_000 }] of Object.entries(TROUBLES)) {
      await test.step(title, async () => {
        const mend = server.intercept('PATCH /api', () => reply)
        await setTimeLimit(timeout)
        const write = await tab.update('a', { title })
        await eventually(async () => (await tab.status()).blocked ?? (await tab.state(write))).not.toBe('persisting')
        expect(await tab.status()).toMatchObject({ blocked, failed: 0 })
        expect(await tab.entries()).toMatchObject([{ attempts: 0 }])
        await setTimeLimit(60_000)
        mend()
        await tab.flush()
        expect(await tab.outcome(write)).toBe('delivered')
        expect(server.rows()).toEqual([{ id: 'a', title }])
        expect(new Set(keys(server.received(({ body }) => body?.title === title))).size).toBe(1)
        await tab.shows(server.rows())
      })
    }
    server.refuse('PATCH')
    const cause = { status: 422, body: { message: 'Refused' } }
    expect(await tab.outcome(await tab.update('a', { title: 'No' }))).toMatchObject({ code: 'rejected', cause })
  })
}

test("a sign-in page's 404 does not count as a delivered delete", ONE_VERSION, async ({ server, open }) => {
  const tab = await open()
  server.refuse('DELETE /api', { status: 302, headers: { location: '/sign-in' } })
  expect(await tab.outcome(await tab.delete('a'))).toBe('delivered')
  expect(server.rows()).toEqual([])
})

test(
  'OutboxUnreachable, and any throw once the browser is offline, keep the write',
  ONE_VERSION,
  async ({ open, setOffline }) => {
    const tab = await open(async () => {
      const steps = [
        () => Promise.reject(new app.pkg.OutboxUnreachable('Later', { retryAfter: 1 })),
        () => new Promise((_, reject) => addEventListener('offline', () => reject(new Error('Socket closed')))),
      ]
      globalThis.calls = 0
      await app.start({ handlers: { onUpdate: () => steps[calls++]?.() } })
    })
    const write = await tab.update('a', { title: 'Tea' })
    await eventually(() => tab.evaluate(() => calls)).toBe(2)
    await setOffline(true)
    await entriesReach(tab, [{ status: 'pending', attempts: 0 }])
    await setOffline(false)
    expect(await tab.outcome(write)).toBe('delivered')
  },
)
