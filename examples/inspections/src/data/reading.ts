// Asks PocketBase for the rows that a live query wants.
import { type LoadSubsetOptions, parseOrderByExpression, parseWhereExpression } from '@tanstack/db'
import { pb } from './pocketbase.ts'
import { authorize } from './session.ts'

function comparing(operator: string): (path: string[], value: unknown) => string {
  return (path, value) => pb.filter(`${path.join('.')} ${operator} {:value}`, { value })
}

const OPERATORS = {
  eq: comparing('='),
  lt: comparing('<'),
  gt: comparing('>'),
  in: (path: string[], values: unknown[]) => `(${values.map((value) => comparing('=')(path, value)).join(' || ')})`,
  and: (...parts: string[]) => `(${parts.join(' && ')})`,
  or: (...parts: string[]) => `(${parts.join(' || ')})`,
}

export async function fetchRows<T>(name: string, subset: LoadSubsetOptions = {}): Promise<T[]> {
  const { where, orderBy, cursor, limit } = subset
  const records = pb.collection<T>(name)
  const headers = await authorize()
  const sort = parseOrderByExpression(orderBy)
    .map(({ field, direction }) => `${direction === 'desc' ? '-' : ''}${field.join('.')}`)
    .join()

  const optionsFor = (extra: LoadSubsetOptions['where']) => {
    const filters = [where, extra].flatMap((part) => parseWhereExpression<string>(part, { handlers: OPERATORS }) ?? [])
    return { headers, sort, filter: filters.join(' && '), skipTotal: true }
  }

  if (limit === undefined) return records.getFullList(optionsFor(undefined))
  const [ties, page] = await Promise.all([
    cursor ? records.getFullList(optionsFor(cursor.whereCurrent)) : [],
    records.getList(1, limit, optionsFor(cursor?.whereFrom)),
  ])
  return [...ties, ...page.items]
}
