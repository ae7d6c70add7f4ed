import { Client, fetchExchange } from '@urql/core'
import { ADD, EDIT, graphqlUrl, type Handlers, type Insert, REMOVE } from './shared.js'

const urql = new Client({ url: graphqlUrl, exchanges: [fetchExchange] })

export const handlers: Handlers = {
  onInsert: ({ row, fetch }) => urql.mutation(ADD, { row }, { fetch }),
  onUpdate: ({ key, changes, fetch }) => urql.mutation(EDIT, { key, changes }, { fetch }),
  onDelete: ({ key, fetch }) => urql.mutation(REMOVE, { key }, { fetch }),
}

/** urql has no time-out, and replaces the signal in `fetchOptions` with its own. */
const limited = (fetch: typeof globalThis.fetch, timeout: number): { fetch: typeof fetch } => ({
  fetch: (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(timeout) }),
})

export const returning: Insert = ({ row, fetch, timeout }) => urql.mutation(ADD, { row }, limited(fetch, timeout))

export const throwing: Insert = async ({ row, fetch, timeout }) => {
  const { data, error } = await urql.mutation(ADD, { row }, limited(fetch, timeout))
  if (error) throw error
  return data?.add
}
