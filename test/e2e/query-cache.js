import { eventually } from './harness/fixtures.js'

/** Every row in a tab's query cache, under any key. */
export const cachedRows = (tab) =>
  tab.evaluate(() => app.queryClient.getQueriesData({}).flatMap(([, rows]) => rows ?? []))

/** A tab can show a list that another has stored while its own fetch is on its way. This waits for its own. */
export const untilFetched = (tab) =>
  eventually(() => tab.evaluate(() => app.queryClient.getQueryState(['todos']))).toMatchObject({
    status: 'success',
    fetchStatus: 'idle',
  })
