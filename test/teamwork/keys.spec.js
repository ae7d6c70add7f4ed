import { act, bodies, discard, LISTS, lines } from '../e2e/flows/support.js'
import { eventually, expect, ONE_VERSION, openPair, test } from '../e2e/harness/fixtures.js'

const util = (tab, name, key, collection = 'todos') =>
  tab.evaluate(([id, method, given]) => app.collections[id].utils[method](given), [collection, name, key])

test('currentKey and stableKey hold in every tab, and after a reload', async ({ server, open }) => {
  server.serverIds = ['todos']
  const [leader, follower] = await openPair(open, LISTS)
  await follower.evaluate(() => {
    globalThis.told = []
    todos.utils.subscribeKey('temp_a', (key) => told.push(key))
  })
  await follower.outcome(await follower.insert({ id: 'temp_a' }))
  expect(await follower.evaluate(() => told)).toEqual([1001])
  await follower.restart()
  for (const tab of [leader, follower]) {
    expect(await util(tab, 'currentKey', 'temp_a')).toBe(1001)
    expect(await util(tab, 'stableKey', 1001)).toBe('temp_a')
    expect(await util(tab, 'stableKey', 1001, 'lists')).toBe(1001)
  }
  await follower.evaluate(() => outbox.setUser('bob'))
  expect(await util(follower, 'currentKey', 'temp_a')).toBe('temp_a')
})

test(
  'a temp id is replaced in a URL and a composite key, as a number too',
  ONE_VERSION,
  async ({ server, open, setOffline }) => {
    server.serverIds = ['lists']
    const [, tab] = await openPair(open, LISTS)
    await setOffline(true)
    const number = await tab.evaluate(async () => {
      const [text, numeric] = [outbox.tempId(), outbox.tempNumber()]
      lists.insert([{ id: text }, { id: numeric }])
      todos.insert({ id: `${text}:urgent`, url: `/lists/${text}/todos` })
      todos.insert({ id: `tag:${numeric}`, listId: numeric })
      await app.update(`tag:${numeric}`, { done: true })
      return numeric
    })
    expect(Number.isSafeInteger(number) && number < 0).toBe(true)
    await tab.restart()
    await setOffline(false)
    await tab.flush()
    const rows = [
      { id: '1001:urgent', url: '/lists/1001/todos' },
      { id: 'tag:1002', listId: 1002, done: true },
    ]
    expect(server.rows()).toEqual(rows)
    await tab.shows(rows)
    await tab.outcome(await tab.delete(`tag:${number}`))
    expect(server.writes.at(-1).line).toBe('DELETE /api/todos/tag%3A1002')
  },
)

async function withAliases(options) {
  const onInsert = async ({ key, row, request, alias }) => {
    const { id } = await request('POST', '/api/todos', row)
    alias(key, row.forgetsKey ? undefined : id)
  }
  await app.start({ handlers: { onInsert }, ...options })
  globalThis.split = outbox.createOfflineAction({
    name: 'split',
    onMutate: (ids) => todos.insert(ids.map((id) => ({ id }))),
    async mutationFn(ids, { request, alias }) {
      for (const id of ids) alias(id, (await request('POST', '/api/todos', { id })).id)
    },
  })
}

test('flight.alias names the keys of an action, or of any reply', ONE_VERSION, async ({ server, open, setOffline }) => {
  server.serverIds = ['todos']
  const [, tab] = await openPair(open, withAliases)
  await setOffline(true)
  await act(tab, 'split', ['temp_a', 'temp_b'])
  await tab.update('temp_b', { title: 'Second' })
  await tab.insert({ id: 'temp_c', after: 'temp_a' })
  await tab.restart()
  await setOffline(false)
  await tab.flush()
  await tab.outcome(await tab.delete('temp_c'))
  expect(lines(server.writes)).toEqual(expect.arrayContaining(['PATCH /api/todos/1002', 'DELETE /api/todos/1003']))
  expect(bodies(server.writes)).toContainEqual({ id: 'temp_c', after: 1001 })
  await tab.shows([{ id: 1001 }, { id: 1002, title: 'Second' }])
  expect(await util(tab, 'stableKey', 1002)).toBe('temp_b')

  const { cause } = await tab.outcome(await tab.insert({ id: 'temp_d', forgetsKey: true }))
  expect(cause.message).toBe('flight.alias was given undefined as the key of temp_d.')
})

test('keys and states work with enabled: false', ONE_VERSION, async ({ server, open }) => {
  server.serverIds = ['todos']
  const tab = await open(withAliases, { enabled: false })
  const held = server.hold('POST')
  const write = await tab.evaluate(() => app.track(todos.insert({ id: 'temp_a' })))
  await held.arrived
  expect(await util(tab, 'stateOf', 'temp_a')).toBe('sending')
  held.release()
  await tab.outcome(write)
  await tab.shows([{ id: 1001 }])
  expect(await util(tab, 'currentKey', 'temp_a')).toBe(1001)
  expect(await util(tab, 'stateOf', 1001)).toBe('synced')
})

test('subscribeState follows a row through each state, and its change of key', async ({ server, open, setOffline }) => {
  server.serverIds = ['todos']
  const [leader, tab] = await openPair(open)
  const follow = () =>
    tab.evaluate(() => {
      globalThis.states = [todos.utils.stateOf('temp_a')]
      todos.utils.subscribeState('temp_a', (state) => states.push(state))
      todos.utils.subscribeState('other', (state) => states.push(`other ${state}`))
    })
  const reaches = (...expected) => eventually(() => tab.evaluate(() => states)).toEqual(expected)
  await setOffline(true)
  await follow()
  await tab.insert({ id: 'temp_a' })
  await reaches('synced', 'saving', 'saved')

  await tab.restart()
  await follow()
  const held = server.hold('POST')
  await setOffline(false)
  await reaches('saved', 'sending')
  held.release()
  await reaches('saved', 'sending', 'synced')

  server.refuse('PATCH')
  await leader.outcome(await leader.update(1001, { title: 'Refused' }))
  await eventually(() => tab.evaluate(() => states.at(-1))).toBe('failed')
  await discard(leader, (await leader.entries())[0])
  await eventually(() => tab.evaluate(() => states.at(-1))).toBe('synced')
})
