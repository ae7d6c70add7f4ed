// biome-ignore-all lint/correctness/noComponentHookFactories: the page gets one function, which runs once
import { eventually, expect, ONE_VERSION, openPair, test } from '../e2e/harness/fixtures.js'

/** A list with an input and a badge for each row, a page whose route holds a temp id, and the failures. */
async function withPage() {
  await app.start({ onError() {} })
  const { createElement: h, createRoot, memo, useSyncExternalStore } = await app.load('react')
  const { useCurrentKey, useFailures, useOutboxStatus, useWriteState } = await app.load('hooks')
  let keys = [...todos.keys()]
  const subscribe = (listener) => {
    const subscription = todos.subscribeChanges(() => {
      if (`${[...todos.keys()]}` !== `${keys}`) keys = [...todos.keys()]
      listener()
    })
    return () => subscription.unsubscribe()
  }
  const useKeys = () => useSyncExternalStore(subscribe, () => keys)
  globalThis.renders = {}
  globalThis.routed = []
  const Item = memo(({ id }) => {
    renders[id] = (renders[id] ?? 0) + 1
    return h('li', { id: `row-${todos.utils.stableKey(id)}` }, h('input'), useWriteState(todos, id))
  })
  const List = () => useKeys().map((id) => h(Item, { id, key: todos.utils.stableKey(id) }))
  const Route = () => {
    const id = useCurrentKey(todos, 'temp_new')
    const shown = useKeys().includes(id) ? `${id}` : 'Not found'
    if (routed.at(-1) !== shown) routed.push(shown)
    return h('h1', {}, shown)
  }
  const Status = () => h('output', {}, useOutboxStatus(outbox).pending)
  const Failures = () =>
    useFailures(outbox).map(({ id, ids, row, error }) =>
      h(
        'button',
        { key: id, type: 'button', onClick: () => outbox.discard(ids) },
        `${error.status} ${row.title} ${row.done}`,
      ),
    )
  const root = createRoot(document.body.appendChild(document.createElement('div')))
  root.render([List, Route, Status, Failures].map((part) => h(part, { key: part.name })))
}

test('an input keeps its focus and text while its row gets a server id', async ({ server, open }) => {
  server.serverIds = ['todos']
  server.put('todos', { id: 1 })
  const held = server.hold('POST')
  const [, tab] = await openPair(open, withPage)
  await expect(tab.locator('#row-1')).toHaveText('synced')
  await tab.insert({ id: 'temp_new' })
  const row = tab.locator('#row-temp_new')
  await expect(row).toHaveText('sending')
  await row.locator('input').click()
  await tab.keyboard.type('Half ')
  held.release()
  await expect(row).toHaveText('synced')
  await tab.keyboard.type('typed')
  await expect(row.locator('input')).toHaveValue('Half typed')
  expect(await tab.evaluate(() => [routed, renders[1]])).toEqual([['Not found', 'temp_new', '1001'], 1])

  await tab.restart()
  await expect(tab.locator('h1')).toHaveText('1001')
})

test(
  'useFailures gives one item for a group, with its whole row',
  ONE_VERSION,
  async ({ server, open, setOffline }) => {
    server.put('todos', { id: 'a', title: 'Milk', done: false })
    server.refuse('PATCH')
    const [leader, tab] = await openPair(open, withPage)
    await setOffline(true)
    await tab.update('a', { done: true })
    await tab.update('a', { title: 'Tea' })
    await expect(tab.locator('output')).toHaveText('2')
    await expect(tab.locator('#row-a')).toHaveText('saved')
    server.remove('todos', 'a')
    await setOffline(false)
    await expect(tab.locator('button')).toHaveText(['422 Tea true'])
    await tab.restart()
    await eventually(() => tab.rows()).toEqual([])
    await expect(tab.locator('button')).toHaveText(['422 Tea true'])
    await tab.locator('button').click()
    await expect(tab.locator('button')).toHaveCount(0)
    await expect(leader.locator('button')).toHaveCount(0)
    await tab.reaches({ failed: 0 })
  },
)
