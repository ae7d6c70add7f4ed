// Playwright keeps each page focused, and Chromium never freezes such a page. Puppeteer drives these tabs.
import { launch } from '../../browsers/puppeteer.js'
import { openTab } from '../../browsers/tabs.js'
import { bodies } from '../flows/support.js'
import { expect, ONE_VERSION, openPair, test } from '../harness/fixtures.js'
import { terms } from './support.js'

test.use({
  open: async ({ server, playwright, launchOptions }, use) => {
    const executablePath = launchOptions.executablePath ?? playwright.chromium.executablePath()
    const browser = await launch({ executablePath, args: process.getuid?.() === 0 ? ['--no-sandbox'] : [] })
    await use(() => openTab(browser, server.url))
    await browser.quit()
  },
})

/** Stops a tab's scripts where they are, with its lock held. Returns the function that wakes it. */
async function hang(session) {
  await session.send('Debugger.enable')
  const paused = new Promise((resolve) => session.once('Debugger.paused', resolve))
  session.send('Runtime.evaluate', { expression: 'debugger' }).catch(() => {})
  await paused
  return () => session.send('Debugger.disable')
}

/** Freezes a tab as the browser does one in the background. Returns the function that wakes it. */
async function freeze(session) {
  await session.send('Page.setWebLifecycleState', { state: 'frozen' })
  return () => session.send('Page.setWebLifecycleState', { state: 'active' })
}

for (const [state, stop] of Object.entries({ hung: hang, frozen: freeze })) {
  test(
    `a ${state} leader is replaced, and when it wakes commits nothing stale and starts no Flight`,
    ONE_VERSION,
    async ({ server, open }) => {
      server.put('todos', { id: 'a' })
      const [leader, follower] = await openPair(open)
      const held = server.hold('PATCH')
      const first = await leader.call('update', 'a', { title: 'First' })
      await held.arrived
      const second = await leader.call('update', 'a', { title: 'Second' })
      await follower.reaches({ inFlight: 1, pending: 1 })
      const wake = await stop(await leader.page.createCDPSession())
      const stopped = Date.now()
      held.release({ status: 422 })

      await follower.reaches({ leader: true })
      console.log(`The ${state} leader was replaced after ${Date.now() - stopped} ms`)
      await follower.call('flush')
      await wake()
      const last = await leader.call('insert', { id: 'b' })
      for (const write of [first, second, last]) expect(await leader.call('outcome', write)).toBe('delivered')
      expect(bodies(server.writes)).toEqual([{ title: 'First' }, { title: 'First' }, { title: 'Second' }, { id: 'b' }])
      expect(server.writes[1].key).toBe(server.writes[0].key)
      expect([await terms(leader), await terms(follower)]).toEqual([[true, false], [true]])
      for (const tab of [leader, follower]) {
        await tab.shows([{ id: 'a', title: 'Second' }, { id: 'b' }])
        expect(await tab.call('entries')).toEqual([])
      }
    },
  )
}
