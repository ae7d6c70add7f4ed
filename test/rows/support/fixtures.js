import { test as base, eventually, expect } from '../../e2e/harness/fixtures.js'
import { KNOWN_FAULTS } from '../known-faults.js'

export { eventually, expect }

export const WRAPPED_ONLY = { tag: '@wrapped-only' }
export const ALWAYS = { times: Number.POSITIVE_INFINITY }

/** For a known fault, whose wait is in vain. */
const SHORT_WAIT = 600

const startSingle = (setup) => single.start(setup)

export const test = base.extend({
  wrapped: [true, { option: true }],

  /**
   * `judge(read)` is `eventually(read)` for what the test is about. A known fault is expected only from there on,
   * so a test that breaks while it sets the scene is red.
   */
  judge: async ({ wrapped }, use, testInfo) => {
    const fault = wrapped ? KNOWN_FAULTS[testInfo.title] : undefined
    await use((read, { message, shortWait = SHORT_WAIT } = {}) => {
      if (fault && !process.env.ROWS_STRICT) testInfo.fail(true, fault)
      const timeout = fault ? shortWait : undefined
      return expect.poll(read, { message, timeout, intervals: [10, 25, 50, 100] })
    })
  },

  /** Opens a tab with page/single.js. `tab.view()` gives its view's status, errors and rows; `tab.list()` the rows. */
  start: async ({ open, wrapped }, use) => {
    await use(async (setup, code = startSingle) => {
      const tab = await open(code, { ...setup, wrapped })
      tab.view = () => tab.evaluate(() => single.read())
      tab.list = async () => (await tab.view()).rows
      tab.lists = (rows) => eventually(tab.list).toEqual(rows)
      return tab
    })
  },

  /** Rows are stored a moment after they show. This waits until a tab that cannot reach the server opens with them. */
  untilStored: async ({ open, wrapped }, use) => {
    await use(async (setup, rows) => {
      if (!wrapped) return
      const tab = await open(() => {})
      await tab.route('**/api/**', (route) => route.abort())
      const opensWithRows = async () => {
        await tab.restart(startSingle, { ...setup, wrapped })
        const list = () => tab.evaluate(() => single.read().rows)
        await expect.poll(list, { timeout: 2000, intervals: [25] }).toEqual(rows)
      }
      await expect(opensWithRows).toPass({ timeout: 15_000 })
      await tab.close()
    })
  },
})
