import ky from 'ky'
import { type Handlers, type Insert, todosUrl } from './shared.js'

export const handlers: Handlers = {
  onInsert: ({ row, fetch }) => ky.post('/api/todos', { json: row, fetch }),
  onUpdate: ({ key, changes, fetch }) => ky.patch(`/api/todos/${key}`, { json: changes, fetch }),
  onDelete: ({ key, fetch }) => ky.delete(`/api/todos/${key}`, { fetch }),
}

export const returning: Insert = ({ row, fetch, timeout }) =>
  ky.post(todosUrl, { json: row, fetch, timeout, throwHttpErrors: false })

export const throwing: Insert = ({ row, fetch, timeout }) => ky.post(todosUrl, { json: row, fetch, timeout }).json()
