import wretch from 'wretch'
import { type Handlers, type Insert, type Todo, todosUrl } from './shared.js'

export const handlers: Handlers = {
  onInsert: ({ row, fetch }) => wretch('/api/todos').fetchPolyfill(fetch).post(row).res(),
  onUpdate: ({ key, changes, fetch }) => wretch(`/api/todos/${key}`).fetchPolyfill(fetch).patch(changes).res(),
  onDelete: ({ key, fetch }) => wretch(`/api/todos/${key}`).fetchPolyfill(fetch).delete().res(),
}

const api = (fetch: typeof globalThis.fetch, timeout: number) =>
  wretch(todosUrl, { signal: AbortSignal.timeout(timeout) }).fetchPolyfill(fetch)

export const returning: Insert = ({ row, fetch, timeout }) =>
  api(fetch, timeout)
    .catcherFallback((error) => error)
    .post(row)
    .res()

export const throwing: Insert = ({ row, fetch, timeout }) => api(fetch, timeout).post(row).json<Todo>()

export const unfinished: Handlers = {
  // @ts-expect-error the chain has not said how its request ended
  onInsert: ({ row }) => wretch(todosUrl).post(row),
  // @ts-expect-error nor has this one
  onDelete: ({ key }) => wretch(`${todosUrl}/${key}`).delete(),
}
