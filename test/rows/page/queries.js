// A view is { hook, id, list, from, order, limit, offset }, all optional. These are the parts that every hook shares.
import { eq, gte } from '@tanstack/db'

export function queryOf(collection, { id, list, from, order, limit, offset }) {
  return (builder) => {
    let query = builder.from({ row: collection })
    if (id) query = query.where(({ row }) => eq(row.id, id))
    if (list) query = query.where(({ row }) => eq(row.list, list))
    if (from) query = query.where(({ row }) => gte(row.rank, from))
    if (order) query = query.orderBy(({ row }) => row.rank, order)
    if (limit) query = query.limit(limit)
    if (offset) query = query.offset(offset)
    return query
  }
}

/** The rows' data. Where the view names no order, by id. */
export function rowsOf(rows, { order }) {
  const plain = rows.map(app.plain)
  return order ? plain : plain.sort((a, b) => (`${a.id}` < `${b.id}` ? -1 : 1))
}

/** The messages of what is wrong with a collection or a live query. */
export function errorsOf({ error, failureReason }) {
  return [error, failureReason].filter(Boolean).map(({ cause }) => cause?.message)
}
