import { eventually } from '../harness/fixtures.js'

export const DATABASE = 'wasm-outbox:["app","ann"]'
export const CHANNEL = 'wasm-outbox:["app"]'

export const devtools = (tab) => tab.context().newCDPSession(tab)

/** Each change of `status.leader` that a tab's listener has heard. */
export const terms = (tab) =>
  tab.evaluate(() => app.statuses.map(({ leader }) => leader).filter((leads, at, all) => leads !== !!all[at - 1]))

/** Opens the page and starts nothing. */
export function noApp() {}

/** Resolves with how an insert ended, also one that is never saved. */
export const tryInsert = (tab, row) => tab.evaluate((given) => app.outcome(app.track(todos.insert(given))), row)

export const howReadyEnds = (tab) => tab.evaluate(() => outbox.ready.then(() => 'ready', app.describe))

export const inPage = (tab, read) => eventually(() => tab.evaluate(read))

export const ids = (rows) => rows.map(({ id }) => id)
