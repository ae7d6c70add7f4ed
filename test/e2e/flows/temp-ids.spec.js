import { expect, ONE_VERSION, test } from '../harness/fixtures.js'
import { ANY_STORE, bodies, crash, entriesReach, LISTS, lines, linkTodosToLists, refused } from './support.js'

test.beforeEach(({ server }) => {
  linkTodosToLists(server)
  server.serverIds = ['lists', 'todos']
})

/** Saves a list and a todo in it, and returns the list's temp id. */
async function addListAndTodo(tab) {
  const [list, todo] = await tab.evaluate(() => [outbox.tempId(), outbox.tempId()])
  await tab.insert({ id: list, name: 'Shop' }, 'lists')
  await tab.insert({ id: todo, listId: list })
  return list
}

async function expectListAndTodo(server, ...tabs) {
  for (const tab of tabs) {
    await tab.flush()
    await tab.shows([{ id: 1001, name: 'Shop' }], 'lists')
    await tab.shows([{ id: 1002, listId: 1001 }])
  }
  expect([server.rows('lists'), server.rows()]).toEqual([[{ id: 1001, name: 'Shop' }], [{ id: 1002, listId: 1001 }]])
  expect(refused(server)).toEqual([])
}

test(
  "the server's key replaces a temp id on screen in every tab, with no moment of two rows or none",
  ANY_STORE,
  async ({ server, open, setOffline }) => {
    const tabs = [await open(LISTS), await open(LISTS)]
    await setOffline(true)
    expect(await addListAndTodo(tabs[1])).toMatch(/^temp_[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/)
    for (const tab of tabs) {
      await tab.reaches({ pending: 2 })
      await tab.evaluate(() => {
        globalThis.sizes = new Set()
        for (const collection of [lists, todos])
          collection.subscribeChanges(() => sizes.add(collection.size), { includeInitialState: true })
      })
    }
    await setOffline(false)
    await expectListAndTodo(server, ...tabs)
    for (const tab of tabs) expect(await tab.evaluate(() => [...sizes])).toEqual([1])

    await setOffline(true)
    await tabs[0].restart()
    await tabs[0].shows([{ id: 1002, listId: 1001 }])
  },
)

test("a source that pushes the server's row before the reply ends with one row", async ({ server, open }) => {
  const tab = await open({ ...LISTS, source: 'sync' })
  const held = server.hold('POST /api/lists', { applied: true })
  await addListAndTodo(tab)
  await held.arrived
  held.release()
  await expectListAndTodo(server, tab)
})

test(
  "later Entries and action payloads get the server's key, however deep it lies",
  ANY_STORE,
  async ({ server, open }) => {
    server.route('POST /api/share', () => {})
    const tab = await open(LISTS)
    const [inserted, renamed] = [server.hold('POST /api/lists'), server.hold('PATCH /api/lists')]
    const list = await addListAndTodo(tab)
    await inserted.arrived
    await tab.update(list, { name: 'Market' }, 'lists')
    await tab.evaluate((id) => {
      const mutationFn = (payload, { request }) => request('POST', '/api/share', payload)
      const share = outbox.createOfflineAction({ name: 'share', onMutate() {}, mutationFn })
      return app.save(share({ what: [{ list: id }], roles: { [id]: 'editor' }, note: `about ${id}` }))
    }, list)
    inserted.release()
    expect((await renamed.arrived).line).toBe('PATCH /api/lists/1001')
    await entriesReach(tab, [
      { op: 'update', key: 1001 },
      { action: 'share', reason: 'order' },
    ])
    await tab.shows([{ id: 1001, name: 'Market', pending: true }], 'lists')
    renamed.release()
    await tab.flush()
    expect(bodies(server.received('POST /api/share'))).toEqual([
      { what: [{ list: 1001 }], roles: { 1001: 'editor' }, note: 'about 1001' },
    ])
  },
)

test(
  'a late write to the old key follows, in the tab that made it and in another',
  ANY_STORE,
  async ({ server, open }) => {
    const [first, second] = [await open(LISTS), await open(LISTS)]
    const list = await addListAndTodo(first)
    await expectListAndTodo(server, first, second)
    const sent = server.writes.length
    expect(await first.outcome(await first.update(list, { name: 'Market' }, 'lists'))).toBe('delivered')
    expect(await second.outcome(await second.insert({ id: 'late', listId: list }))).toBe('delivered')
    await second.delete([1002, 1003])
    expect(await second.outcome(await second.delete(list, 'lists'))).toBe('delivered')
    expect(lines(server.writes.slice(sent))).toEqual(
      expect.arrayContaining(['PATCH /api/lists/1001', 'DELETE /api/lists/1001']),
    )
    expect([server.rows('lists'), server.rows(), refused(server)]).toEqual([[], [], []])
  },
)

test(
  'a write from a tab that has not heard of the new key yet follows too',
  ONE_VERSION,
  async ({ server, open, dropDoorbells }) => {
    const [first, second] = [await open(LISTS), await open(LISTS)]
    const held = server.hold('POST /api/lists')
    const list = await first.evaluate(() => outbox.tempId())
    const write = await first.insert({ id: list, name: 'Draft' }, 'lists')
    await second.reaches({ inFlight: 1 })
    await dropDoorbells()
    held.release()
    await first.outcome(write)
    await second.update(list, { name: 'Shop' }, 'lists')
    await second.insert({ id: 'milk', listId: list })
    await expectListAndTodo(server, first, second)
  },
)

const STEPS = {
  "before the parent's insert is applied": ['POST /api/lists', false],
  "after the parent's insert is applied": ['POST /api/lists', true],
  "after the new key is stored, before the child's insert is applied": ['POST /api/todos', false],
  "after the child's insert is applied": ['POST /api/todos', true],
}

for (const [step, [match, applied]] of Object.entries(STEPS)) {
  test(`a crash ${step} leaves one of each row`, { tag: ['@any-store', '@one-version'] }, async ({ server, open }) => {
    const doomed = await open(LISTS)
    const held = server.hold(match, { applied })
    await addListAndTodo(doomed)
    await held.arrived
    await crash(doomed)
    await expectListAndTodo(server, await open(LISTS))
  })
}

test('a crash as the reply is being stored leaves one of each row', { tag: ['@any-store', '@one-version'] }, async ({
  server,
  open,
}) => {
  const doomed = await open(LISTS)
  const held = server.hold('POST /api/lists', { applied: true })
  await addListAndTodo(doomed)
  await held.arrived
  const replied = doomed.waitForEvent('requestfinished', (request) => request.method() === 'POST')
  held.release()
  await replied
  await crash(doomed)
  await expectListAndTodo(server, await open(LISTS))
})
