import { after, before, describe, test } from 'node:test'
import { addWorker } from '../background/setup.js'
import { startBackend } from '../e2e/harness/backend.js'
import { bundle } from '../e2e/harness/bundle.js'
import { fileScenarios } from './files.js'
import { launchFirefox } from './puppeteer.js'
import { takeTour } from './sample.js'
import { scenarios } from './scenarios.js'
import { openTab } from './tabs.js'
import { launchWebKit } from './webkit.js'
import { launchWebKitProfile } from './webkit-profile.js'

const site = await bundle(1)
await addWorker(site)

const ONE_AT_A_TIME = { concurrency: 1 }

// The browsers spend much of their time waiting, so they run side by side.
describe('engines', { concurrency: true }, () => {
  for (const [engine, launch] of Object.entries({ Firefox: launchFirefox, WebKit: launchWebKit })) {
    describe(engine, ONE_AT_A_TIME, () => {
      let browser
      before(async () => {
        browser = await launch()
      })
      after(() => browser?.quit())

      for (const [title, scenario] of Object.entries({ ...scenarios, ...fileScenarios })) {
        // Each backend has its own port, and so each scenario its own storage.
        test(`${engine}: ${title}`, { timeout: 180_000 }, async (t) => {
          const server = await startBackend(site)
          const tabs = []
          t.after(async () => {
            await server.close()
            for (const tab of tabs) await tab.close()
          })
          const open = async (setup, url = server.url) => {
            const tab = await openTab(browser, url, setup)
            tabs.push(tab)
            return tab
          }
          await scenario({ server, open, t })
        })
      }

      test(`${engine}: the sample page's tour`, { timeout: 180_000 }, (t) => takeTour(browser, t))
    })
  }

  describe('WebKit with a profile', ONE_AT_A_TIME, () => {
    for (const [title, scenario] of Object.entries(fileScenarios)) {
      test(`WebKit with a profile: ${title}`, { timeout: 180_000 }, async (t) => {
        const server = await startBackend(site)
        const browser = await launchWebKitProfile(server)
        t.after(() => Promise.all([browser.quit(), server.close()]))
        await scenario({ server, open: (setup) => openTab(browser, server.url, setup), t })
      })
    }
  })
})
