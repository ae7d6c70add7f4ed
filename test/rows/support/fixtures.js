import { test as base, eventually, expect } from '../../e2e/harness/fixtures.js'

export { eventually, expect }

export const WRAPPED_ONLY = { tag: '@wrapped-only' }
export const ALWAYS = { times: Number.POSITIVE_INFINITY }

const startSingle = (setup) => single.start(setup)

export const test = base.extend({
  wrapped: [true, { option: true }],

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
