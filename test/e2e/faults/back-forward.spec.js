import { eventually, expect, ONE_VERSION, openPair, test } from '../harness/fixtures.js'
import { devtools } from './support.js'

test.use({
  launchOptions: async ({ launchOptions }, use) =>
    // The headless shell has no back/forward cache.
    use({
      ...launchOptions,
      executablePath: process.env.CHROMIUM,
      ignoreDefaultArgs: ['--disable-back-forward-cache'],
    }),
})

for (const role of ['leader', 'follower']) {
  test(
    `a ${role} enters the back/forward cache with a write waiting, and works when it comes back`,
    ONE_VERSION,
    async ({ server, open }) => {
      // The backend's usual no-store would keep any page out of the cache.
      const cacheable = (reply) => ({ ...reply, headers: { ...reply.headers, 'cache-control': 'no-cache' } })
      server.intercept(
        ({ path }) => path === '/',
        (_, apply) => apply().then(cacheable),
      )
      server.route('GET /elsewhere', () => ({ body: '<p>Elsewhere', headers: { 'content-type': 'text/html' } }))
      const tabs = await openPair(open)
      const [tab, other] = role === 'leader' ? tabs : tabs.toReversed()
      const mend = server.refuse('POST', { status: 503, times: Number.POSITIVE_INFINITY })
      const write = await tab.insert({ id: 'before' })
      await tab.reaches({ blocked: 'unreachable' })

      // Playwright loses track of a page that is restored, so this talks to Chromium itself.
      const session = await devtools(tab)
      const run = async (expression) => {
        const reply = await session.send('Runtime.evaluate', { expression, awaitPromise: true, returnByValue: true })
        return reply.result.value
      }
      const obstacles = []
      session.on('Page.backForwardCacheNotUsed', (event) => obstacles.push(...event.notRestoredExplanations))
      await session.send('Page.enable')
      await run(`addEventListener('pageshow', ({ persisted }) => { globalThis.restored = persisted })`)
      await tab.goto(`${server.url}/elsewhere`)

      mend()
      await other.flush()
      expect(await other.outcome(await other.insert({ id: 'meanwhile' }))).toBe('delivered')
      await run('history.back()')
      await eventually(() => run('!!globalThis.app && location.pathname').catch(() => {})).toBe('/')
      expect(obstacles).toEqual([])
      await eventually(() => run('globalThis.restored')).toBe(true)

      expect(await run(`app.outcome(${write})`)).toBe('delivered')
      await other.close()
      expect(await run(`app.insert({ id: 'after' }).then(app.outcome)`)).toBe('delivered')
      expect(await run('app.rows()')).toEqual([{ id: 'after' }, { id: 'before' }, { id: 'meanwhile' }])
    },
  )
}

test('a write made while the page is left for good has a connection to go through', ONE_VERSION, async ({ open }) => {
  const tab = await open()
  await tab.reaches({ leader: true })
  const begun = await tab.evaluate(async () => {
    await app.outcome(await app.insert({ id: 'earlier' }))
    await new Promise((resolve) => setTimeout(resolve, 500))
    dispatchEvent(new PageTransitionEvent('pagehide'))
    let opens = 0
    const { open } = IDBFactory.prototype
    IDBFactory.prototype.open = function (...args) {
      opens++
      return open.apply(this, args)
    }
    await app.insert({ id: 'draft' })
    return { opens, leader: outbox.status.leader }
  })
  expect(begun).toEqual({ opens: 0, leader: false })
})
