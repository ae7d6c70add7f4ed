import { eventually, expect, ONE_VERSION, test } from '../harness/fixtures.js'

test(
  "the server's answer to a probe overrides a navigator.onLine that is wrong",
  ONE_VERSION,
  async ({ server, open, context }) => {
    await context.addInitScript(() => Object.defineProperty(Navigator.prototype, 'onLine', { get: () => false }))
    await context.clock.install()
    const tab = await open()
    await tab.insert([{ id: 'a' }, { id: 'b' }])
    await tab.reaches({ leader: true, blocked: 'offline', pending: 2 })
    expect(server.writes).toEqual([])
    await context.clock.fastForward(31_000)
    await eventually(() => server.rows()).toHaveLength(2)
    await tab.reaches({ blocked: null, pending: 0, inFlight: 0 })
  },
)

test('close takes away every listener that the Outbox put on the page', ONE_VERSION, async ({ open }) => {
  const tab = await open(async () => {
    globalThis.listeners = new Set()
    const { addEventListener, removeEventListener } = EventTarget.prototype
    const noting = (original, method) =>
      function (type, listener, options) {
        if (this === window || this === document) listeners[method](listener)
        original.call(this, type, listener, options)
      }
    EventTarget.prototype.addEventListener = noting(addEventListener, 'add')
    EventTarget.prototype.removeEventListener = noting(removeEventListener, 'delete')
    await app.start({ collections: [] })
  })
  expect(await tab.evaluate(() => listeners.size)).toBeGreaterThan(0)
  await tab.evaluate(() => outbox.close())
  await eventually(() => tab.evaluate(() => listeners.size)).toBe(0)
  await eventually(() => tab.evaluate(() => navigator.locks.query())).toEqual({ held: [], pending: [] })
})
