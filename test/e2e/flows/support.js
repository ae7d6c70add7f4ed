import { eventually } from '../harness/fixtures.js'

export const ANY_STORE = { tag: '@any-store' }

/** The options of an app that has lists of todos. */
export const LISTS = { collections: ['lists', 'todos'] }

export function linkTodosToLists(server) {
  server.foreignKeys = { todos: { listId: 'lists', alsoIn: 'lists' } }
}

export const lines = (requests) => requests.map(({ line }) => line)
export const bodies = (requests) => requests.map(({ body }) => body)
export const keys = (requests) => requests.map(({ key }) => key)
export const refused = (server) => lines(server.writes.filter(({ status }) => status >= 400))

/** Waits until a tab's Entries have these fields, and returns them. */
export async function entriesReach(tab, expected) {
  await eventually(() => tab.entries()).toMatchObject(expected)
  return tab.entries()
}

/** Calls an Offline Action that the page has made a global, and resolves once it is saved. */
export const act = (tab, name, payload) =>
  tab.evaluate(([action, given]) => app.save(globalThis[action](given)), [name, payload])

export const retry = (tab, { id }) => tab.evaluate((entry) => outbox.retry(entry), id)

/** Resolves with nothing, or with the error's description. */
export const discard = (tab, { id }) => tab.evaluate((entry) => outbox.discard(entry).catch(app.describe), id)

/**
 * Delivers a write that has nothing to do with the others. The Drainer takes the oldest first,
 * so an earlier write that has not reached the server by then is waiting.
 */
export async function overtake(tab, id = 'bystander', collection = 'todos') {
  return tab.outcome(await tab.insert({ id }, collection))
}

/** Kills a tab's process, so that it gets no event and cleans nothing up. */
export async function crash(tab) {
  const crashed = tab.waitForEvent('crash')
  const session = await tab.context().newCDPSession(tab)
  session.send('Page.crash').catch(() => {})
  await crashed
}

/** Adds POST /api/batch/<table>, which answers each write as the REST API would. */
export function serveBatches(server) {
  const methods = { insert: 'POST', update: 'PATCH', delete: 'DELETE' }
  server.route('POST /api/batch', ({ path, body }) => ({
    body: body.map(({ op, key, row, changes }) =>
      server.apply(methods[op], path.split('/').at(-1), op === 'insert' ? undefined : `${key}`, row ?? changes),
    ),
  }))
}
