import { expect, test } from './harness/fixtures.js'

for (const source of ['query', 'sync']) {
  test(`an offline write is delivered, over a ${source} source`, async ({ server, open, setOffline }) => {
    server.put('todos', { id: 'a', title: 'Milk' })
    const tab = await open({ source })
    await setOffline(true)
    const write = await tab.update('a', { title: 'Tea' })
    await tab.shows([{ id: 'a', title: 'Tea', pending: true }])
    const other = await open({ source })
    await other.shows([{ id: 'a', title: 'Tea', pending: true }])
    await other.reaches({ blocked: 'offline' })
    server.lose('PATCH')
    await setOffline(false)
    expect(await tab.outcome(write)).toBe('delivered')
  })
}
