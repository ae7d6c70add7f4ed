// What a view should show, worked out without TanStack DB or the Outbox.

/** The rows that match a view, in its order, before any limit or offset. */
export function select(rows, { list, from = 0, order }) {
  const byId = (a, b) => (a.id < b.id ? -1 : 1)
  const byRank = (a, b) => (order === 'desc' ? b.rank - a.rank : a.rank - b.rank)
  return rows.filter((row) => (!list || row.list === list) && row.rank >= from).sort(order ? byRank : byId)
}

/** Writes are { op, id, fields }. An update is of `title` only, so it moves no row into or out of a view. */
export function applyWrites(rows, writes) {
  const byId = new Map(rows.map((row) => [row.id, row]))
  for (const { op, id, fields } of writes) {
    if (op === 'delete') byId.delete(id)
    else if (op === 'insert' || byId.has(id)) byId.set(id, { ...byId.get(id), ...fields })
  }
  return [...byId.values()]
}

/** What a view saw, with unsent writes on top. */
export function withUnsent(seen, view, writes) {
  if (seen.status !== 'ready') return seen
  const rows = select(applyWrites(seen.rows, writes), view)
  if (view.hook !== 'infinite') return { ...seen, rows: rows.slice(0, view.limit) }
  const size = view.pageSize * (view.pages ?? 1)
  return { ...seen, rows: rows.slice(0, size), hasNextPage: seen.hasNextPage || rows.length > size }
}
