import { expect, test, WRAPPED_ONLY } from './support/fixtures.js'
import { sizeAtRest } from './support/store.js'

/** Page code: saves 500 writes and discards them, `rounds` times. */
async function discardMany(rounds) {
  await outbox.entries.preload()
  for (let round = 0; round < rounds; round++) {
    const rows = Array.from({ length: 500 }, () => ({ id: crypto.randomUUID() }))
    const write = todos.insert(rows)
    app.track(write)
    await outbox.saved(write)
    while (outbox.entries.size < rows.length) await new Promise((resolve) => setTimeout(resolve))
    await Promise.all(outbox.entries.toArray.map(({ id }) => outbox.discard(id)))
    while (outbox.entries.size > 0) await new Promise((resolve) => setTimeout(resolve))
  }
}

test('discards do not grow the store without end', WRAPPED_ONLY, async ({ open }) => {
  const tab = await open(() => app.start({ connectivity: { isOnline: () => false, subscribe: () => () => {} } }))
  // The store may remember a fixed number of discards. These rounds fill that room.
  await tab.evaluate(discardMany, 4)
  const before = await sizeAtRest(tab)
  await tab.evaluate(discardMany, 2)
  const growth = (await sizeAtRest(tab)) - before
  expect(growth).toBeLessThan(10_000)
})
