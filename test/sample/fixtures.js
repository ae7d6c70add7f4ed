import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { test as base, expect } from '../e2e/harness/fixtures.js'
import { Server } from './server.js'

export { eventually, expect } from '../e2e/harness/fixtures.js'

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  folder: async ({}, use) => {
    const folder = await mkdtemp(join(tmpdir(), 'outbox-sample-'))
    await use(folder)
    await rm(folder, { recursive: true, maxRetries: 5 })
  },

  server: async ({ folder }, use) => {
    const server = new Server(join(folder, 'sample.db'))
    await server.start()
    await use(server)
    await server.stop()
  },

  page: async ({ page, pageErrors: _ }, use) => {
    const violations = []
    page.on(
      'console',
      (message) => /Content.Security.Policy|Trusted/.test(message.text()) && violations.push(message.text()),
    )
    await use(page)
    expect(violations).toEqual([])
  },
})

/** Opens the todo app with no page around it, and waits for its rows. */
export async function openApp(page, server) {
  await page.goto(`${server.url}tab.html`)
  await page.waitForFunction(() => sample.outbox.status.ready && sample.lists.size && sample.todos.size, null, {
    polling: 50,
    timeout: 0,
  })
}

/** Sets the page's Offline switch, as another tab would. */
export function setOffline(page, offline) {
  return page.evaluate((offline) => {
    localStorage.setItem('sample-settings', JSON.stringify({ offline }))
    dispatchEvent(new StorageEvent('storage'))
  }, offline)
}
