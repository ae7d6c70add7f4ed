import { BROKEN, eventually, expect } from '../e2e/harness/fixtures.js'
import { watchFates } from './fates.js'
import { answer, isWrite } from './protocols.js'
import { test, withHandlers } from './support.js'

const page = (status, title) => ({
  status,
  headers: { 'content-type': 'text/html' },
  body: `<!DOCTYPE html><html><h1>${title}</h1></html>`,
})

/** A situation has a `reply` from outside the server, or a `status` that the server gives in its own protocol. */
const SITUATIONS = {
  success: { right: 'delivered' },
  offline: { right: 'unreachable', offline: true },
  'a dropped connection': { right: 'unreachable', reply: BROKEN },
  'a time-out': { right: 'unreachable', reply: new Promise(() => {}), timeout: 20 },
  'a 400': { right: 'failed 400', status: 400 },
  'a 401': { right: 'unauthorized', status: 401 },
  'a 503': { right: 'unreachable', status: 503 },
  'an empty 503': { right: 'unreachable', reply: { status: 503 } },
  "a gateway's 502": { right: 'unreachable', reply: page(502, 'Bad Gateway') },
  'a captive portal': { right: 'unreachable', reply: page(200, 'Sign in to the Wi-Fi') },
}

/**
 * `hides` lists the situations whose evidence a client throws away: they must go wrong without `flight.fetch`, so that
 * the manual's list stays exact. `xhr` marks a client that takes no fetch.
 */
const CLIENTS = {
  fetch: {},
  axios: { xhr: true },
  ky: {},
  ofetch: {},
  wretch: {},
  superagent: { xhr: true },
  'openapi-fetch': { hides: { throwing: ['a 400', 'a 401', 'a 503', 'an empty 503'] } },
  hono: {},
  'supabase-js': { hides: { throwing: ['an empty 503'] } },
  pocketbase: { hides: { returning: ['a captive portal'], throwing: ['a captive portal'] } },
  trpc: { hides: { returning: ['an empty 503'], throwing: ['an empty 503'] } },
  apollo: {},
  urql: {},
  'graphql-request': {},
  connect: {},
}

async function withClient(client) {
  const ways = await import(`/clients/${client}.js`)
  const onInsert = (write) => {
    const fetch = cell.watched ? write.fetch : globalThis.fetch.bind(globalThis)
    return ways[cell.way]({ ...write, fetch, timeout: cell.timeout })
  }
  // An Outbox that knew that it was offline would not call the client at all.
  const connectivity = { isOnline: () => true, subscribe: () => () => {} }
  await app.start({ source: 'manual', store: 'memory', handlers: { onInsert }, connectivity })
}

const PATIENT = 60_000

/** Inserts a row in one situation, and then ends the trouble. Returns the write's first fate, and any wrong end. */
async function runCell({ server, context, tab }, setting, { reply, status, offline, timeout = PATIENT }) {
  const row = { id: crypto.randomUUID(), text: 'Milk' }
  const isOwn = ({ raw }) => raw.includes(row.id)
  // A try that timed out may arrive after the trouble has ended, and most of these send no Idempotency-Key.
  server.route(isOwn, (request) => {
    server.remove('todos', row.id)
    return answer(server, request)
  })
  const mend = server.intercept(
    isOwn,
    (request, apply) => reply ?? (status ? answer(server, request, status) : apply()),
  )
  if (offline) await context.setOffline(true)
  const [write, first] = await tab.evaluate(
    async ([given, row]) => {
      globalThis.cell = given
      const write = await app.insert(row)
      return [write, await fateOf(write)]
    },
    [{ ...setting, timeout }, row],
  )
  mend()
  if (offline) await context.setOffline(false)
  const last = await tab.evaluate(
    async ([write, timeout]) => {
      cell.timeout = timeout
      await outbox.flush()
      return app.outcome(write)
    },
    [write, PATIENT],
  )
  const isStored = server.rows().some(({ id }) => id === row.id)
  const isDelivered = last === 'delivered'
  if (isDelivered !== isStored) return `${first}, but ${isStored ? 'stored' : 'lost'}`
  return isDelivered || first.startsWith('failed') ? first : `${first}, and then failed`
}

for (const [client, { xhr, hides }] of Object.entries(CLIENTS)) {
  test(`${client}: no failure is delivered, and no outage rolls back`, async ({ server, context, open }) => {
    const tab = await open(withClient, client)
    await watchFates(tab)
    for (const way of ['returning', 'throwing']) {
      for (const watched of xhr ? [false] : [false, true]) {
        for (const [title, situation] of Object.entries(SITUATIONS)) {
          const got = await runCell({ server, context, tab }, { way, watched }, situation)
          const cell = expect.soft(got, `${way}${watched ? ', through flight.fetch' : ''}: ${title}`)
          if (!watched && hides?.[way]?.includes(title)) cell.not.toBe(situation.right)
          else cell.toBe(situation.right)
        }
      }
    }
  })

  test(`${client}: the manual's handlers take the server's row, and only the server's 404 for a delete`, async ({
    server,
    open,
  }) => {
    server.put('todos', { id: 'gone', text: 'Jam' })
    // With no source to ask, only the replies can tell the Outbox anything.
    const tab = await open(withHandlers, [client, 'handlers', { source: 'manual' }])
    await tab.evaluate((rows) => app.feed.list(rows), server.rows())
    await tab.shows(server.rows())
    server.remove('todos', 'gone')
    expect(await tab.outcome(await tab.delete('gone'))).toBe('delivered')

    const put = server.put.bind(server)
    server.put = (table, row) => put(table, Object.assign(row, { text: row.text.toUpperCase() }))
    expect(await tab.outcome(await tab.insert({ id: 'a', text: 'Milk' }))).toBe('delivered')
    expect(await tab.rows()).toMatchObject([{ id: 'a', text: 'MILK' }])
    expect(await tab.outcome(await tab.update('a', { text: 'Tea' }))).toBe('delivered')
    expect(await tab.rows()).toMatchObject([{ id: 'a', text: 'TEA' }])
    expect(await tab.outcome(await tab.delete('a'))).toBe('delivered')
    expect([server.rows(), await tab.rows()]).toEqual([[], []])
    const sendsKeys = client !== 'supabase-js'
    expect(server.writes.map(({ key }) => !!key)).toEqual(Array(4).fill(sendsKeys))

    await tab.outcome(await tab.insert({ id: 'b', text: 'Jam' }))
    server.refuse(isWrite, { status: 404, body: '404 page not found', times: Number.POSITIVE_INFINITY })
    await tab.delete('b')
    await eventually(() => tab.entries()).toMatchObject([{ status: 'pending', error: { status: 404 } }])
  })
}
