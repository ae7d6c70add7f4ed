import { BROKEN, eventually, expect } from '../e2e/harness/fixtures.js'
import { watchFates } from './fates.js'
import { isWrite } from './protocols.js'
import { test, withHandlers } from './support.js'

const rowsNamed = (count) => Array.from({ length: count }, (_, at) => ({ id: `row ${at}`, text: `Todo ${at}` }))

test('twenty Supabase inserts over a dead network stay pending, and then arrive', async ({ server, open }) => {
  const tab = await open(withHandlers, ['supabase-js'])
  server.setDown(true)
  await tab.insert(rowsNamed(20))
  await tab.reaches({ blocked: 'unreachable', pending: 20, failed: 0 })
  server.setDown(false)
  await tab.flush()
  expect(server.rows()).toHaveLength(20)
})

for (const handlers of ['viaFunction', 'viaStorage']) {
  test(`Supabase's other results are read too: ${handlers}`, async ({ server, open }) => {
    const tab = await open(withHandlers, ['supabase-js', handlers])
    await watchFates(tab)
    server.route(isWrite, () => ({ body: {} }))
    const replies = [
      [BROKEN, 'unreachable'],
      [{ status: 503 }, 'unreachable'],
      [{ status: 401, body: { message: 'Expired' } }, 'unauthorized'],
      [{ status: 400, body: { message: 'Too long' } }, 'failed 400'],
    ]
    for (const [reply, right] of replies) {
      const mend = server.intercept(isWrite, () => reply)
      const write = await tab.insert({ id: crypto.randomUUID(), text: 'Milk' })
      expect(await tab.evaluate((write) => fateOf(write), write)).toBe(right)
      mend()
      await tab.flush()
    }
    expect(await tab.status()).toMatchObject({ failed: 1 })
  })
}

for (const keys of ['temp ids', 'client-made keys']) {
  test(`five inserts with ${keys} make five rows, though PocketBase cancels its own requests`, async ({
    server,
    open,
  }) => {
    if (keys === 'temp ids') server.serverIds = ['todos']
    const tab = await open(withHandlers, ['pocketbase', 'cancelling'])
    // The SDK cancels a request that the server has applied, if the next one starts before its reply.
    server.intercept(isWrite, (_, apply) => apply().then((reply) => new Promise((wake) => setTimeout(wake, 20, reply))))
    await tab.evaluate(
      async ([rows, isTemp]) => {
        for (const row of rows) await app.insert(isTemp ? { ...row, id: outbox.tempId() } : row)
        await outbox.flush()
      },
      [rowsNamed(5), keys === 'temp ids'],
    )
    expect(server.rows().map(({ text }) => text)).toEqual(rowsNamed(5).map(({ text }) => text))
    expect(await tab.status()).toMatchObject({ failed: 0 })
    await tab.shows(server.rows())
  })
}

test("tRPC's 404 for a missing procedure delivers no delete", async ({ server, open }) => {
  server.put('todos', { id: 'a', text: 'Milk' })
  const tab = await open(withHandlers, ['trpc', 'misrouted'])
  await tab.delete('a')
  await eventually(() => tab.entries()).toMatchObject([{ status: 'pending', error: { status: 404 } }])
})

test("wretch's open chain is followed to its end", async ({ server, open }) => {
  const tab = await open(withHandlers, ['wretch', 'unfinished'])
  server.refuse(isWrite)
  expect(await tab.outcome(await tab.insert({ id: 'a', text: 'Milk' }))).toMatchObject({ cause: { status: 422 } })
})
