import wretch from 'wretch'
import { type Handlers, type Insert, todosUrl } from './shared.js'

export const handlers: Handlers = {
  onInsert: ({ row, fetch }) => wretch('/api/todos').fetchPolyfill(fetch).post(row).res(),
  onUpdate: ({ key, changes, fetch }) => wretch(`/api/todos/${key}`).fetchPolyfill(fetch).patch(changes).res(),
  onDelete: ({ key, fetch }) => wretch(`/api/todos/${key}`).fetchPolyfill(fetch).delete().res(),
}

const api = (fetch: typeof globalThis.fetch, timeout: number) =>
  wretch(todosUrl, { signal: AbortSignal.timeout(timeout) }).fetchPolyfill(fetch)

export const returning: Insert = ({ row, fetch, timeout }) =>
  api(fetch, timeout)
    .post(row)
    .res()
    .catch((error: Error) => error)

export const throwing: Insert = ({ row, fetch, timeout }) => api(fetch, timeout).post(row).json()

export const unfinished: Handlers = {
  // @ts-expect-error the chain has not said how its request ended
  onInsert: ({ row }) => wretch(todosUrl).post(row),
  // @ts-expect-error nor has this one
  onDelete: ({ key }) => wretch(`${todosUrl}/${key}`).delete(),
}
