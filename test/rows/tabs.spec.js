// Each tab shows what its own source said.
import { eggs, milk } from '../e2e/harness/rows.js'
import { eventually, expect, test, WRAPPED_ONLY } from './support/fixtures.js'
import { untilHeard } from './support/tabs.js'

test("one tab's slow refetch takes no tab back to an older value", WRAPPED_ONLY, async ({ server, start }) => {
  const edit = (count) => server.put('todos', { id: 'a', count })
  edit(0)
  const tabs = [await start(), await start(), await start()]
  for (const tab of tabs) {
    await tab.lists(server.rows())
    await tab.evaluate(() => {
      globalThis.counts = []
      todos.subscribeChanges(() => counts.push(todos.get('a').count), { includeInitialState: true })
    })
  }
  for (const [round, slow] of tabs.entries()) {
    const others = tabs.filter((tab) => tab !== slow)
    edit(2 * round + 1)
    const older = server.hold('GET /api/todos', { applied: true })
    const refetched = slow.refetch()
    await older.arrived
    edit(2 * round + 2)
    for (const tab of others) {
      await tab.refetch()
      await untilHeard(tab, [slow])
    }
    older.release()
    await refetched
    await untilHeard(slow, others)
  }
  for (const tab of tabs) await tab.refetch()
  for (const tab of tabs) await tab.lists(server.rows())
  const seen = await Promise.all(tabs.map((tab) => tab.evaluate(() => counts)))
  expect(seen).toEqual(seen.map((counts) => counts.toSorted((a, b) => a - b)))
})

test('two tabs on two query keys of one collection keep their own rows', async ({
  server,
  start,
  untilStored,
  wrapped,
}) => {
  const home = { ...milk, project: 'home' }
  const work = { ...eggs, project: 'work' }
  server.put('todos', home, work)
  const first = await start({ options: { project: 'home' } })
  await first.lists([home])
  const second = await start({ options: { project: 'work' } })
  await second.lists([work])
  await untilStored({ options: { project: 'work' } }, [work])
  if (wrapped) await untilHeard(second, [first])
  await eventually(() => Promise.all([first.list(), second.list()])).toEqual([[home], [work]])
})
