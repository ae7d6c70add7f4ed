import { expect, test } from './support/fixtures.ts'

const milk = { id: 'a', text: 'Buy milk', done: false }

async function send(site, key, method, path, body) {
  const headers = key ? { 'Idempotency-Key': key } : {}
  const response = await fetch(`${site.origin}/api/todos${path}`, { method, headers, body: JSON.stringify(body) })
  return [response.status, await response.json().catch(() => undefined)]
}

test('the Node backend answers a repeat with its first reply, and applies nothing', async ({ site }) => {
  const insert = () => send(site, '"1"', 'POST', '', milk)
  expect(await Promise.all([insert(), insert()])).toEqual([
    [201, milk],
    [201, milk],
  ])
  await send(site, '"2"', 'DELETE', '/a')
  expect(await insert()).toEqual([201, milk])
  expect(await site.todos()).toEqual([])
})

test('the Node backend keeps to its first answer, and refuses a missing key and bad input', async ({ site }) => {
  await send(site, '"1"', 'POST', '', milk)
  expect(await send(site, '"1"', 'POST', '', { ...milk, id: 'b' })).toEqual([201, milk])
  expect((await send(site, undefined, 'DELETE', '/a'))[0]).toBe(400)
  expect((await send(site, '"2"', 'POST', '', [1]))[0]).toBe(400)
  expect((await send(site, '"2"', 'POST', '', { ...milk, id: 'c' }))[0]).toBe(400)
  expect(await site.todos()).toEqual([milk])
})
