export const SOURCES = ['query', 'sync']

export const milk = { id: 'a', title: 'Milk' }
export const eggs = { id: 'b', title: 'Eggs' }
export const rice = { id: 'c', title: 'Rice' }

/** A row as a tab shows it while it has unsent writes. */
export const pending = (row, changes) => ({ ...row, ...changes, pending: true })

/** Requests as [line, body], in the order of their lines. */
export const summary = (requests) =>
  requests.map(({ line, body }) => [line, body]).sort(([a], [b]) => a.localeCompare(b))

/** Makes the list of todos answer the `incremental` source. */
export function serveIncrementally(server) {
  server.route(/^GET .api.todos$/, ({ query: { after } }) => ({
    body: server.rows().filter((row) => (after ? row._u > after : !row.deleted)),
  }))
}
