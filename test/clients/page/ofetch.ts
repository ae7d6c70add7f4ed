import { ofetch } from 'ofetch'
import { type Handlers, type Insert, todosUrl } from './shared.js'

const api = (fetch: typeof globalThis.fetch) => ofetch.create({ baseURL: '/api' }, { fetch })

export const handlers: Handlers = {
  onInsert: ({ row, fetch }) => api(fetch)('/todos', { method: 'POST', body: row }),
  onUpdate: ({ key, changes, fetch }) => api(fetch)(`/todos/${key}`, { method: 'PATCH', body: changes }),
  onDelete: ({ key, fetch }) => api(fetch)(`/todos/${key}`, { method: 'DELETE' }),
}

export const returning: Insert = ({ row, fetch, timeout }) =>
  api(fetch).raw(todosUrl, { method: 'POST', body: row, timeout, ignoreResponseError: true })

export const throwing: Insert = ({ row, fetch, timeout }) =>
  api(fetch)(todosUrl, { method: 'POST', body: row, timeout })
