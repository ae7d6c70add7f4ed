import { type Handlers, type Insert, todosUrl } from './shared.js'

const json = (method: string, body: object) => ({
  method,
  headers: { 'Content-Type': 'application/json' },
  body: JSON.stringify(body),
})

export const handlers: Handlers = {
  onInsert: ({ row, fetch }) => fetch('/api/todos', json('POST', row)),
  onUpdate: ({ key, changes, fetch }) => fetch(`/api/todos/${key}`, json('PATCH', changes)),
  onDelete: ({ key, fetch }) => fetch(`/api/todos/${key}`, { method: 'DELETE' }),
}

export const returning: Insert = ({ row, fetch, timeout }) =>
  fetch(todosUrl, { ...json('POST', row), signal: AbortSignal.timeout(timeout) })

export const throwing: Insert = async ({ row, fetch, timeout }) => {
  const response = await fetch(todosUrl, { ...json('POST', row), signal: AbortSignal.timeout(timeout) })
  if (!response.ok) throw response
  return response.json()
}
