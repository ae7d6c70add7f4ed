import createClient from 'openapi-fetch'
import type { Handlers, Insert, Todo } from './shared.js'

type Json<T> = { content: { 'application/json': T } }
type Responses = { 200: Json<Todo>; 400: Json<{ message: string }> }
type ById = { parameters: { path: { key: string } }; responses: Responses }

interface Paths {
  '/todos': { post: { requestBody: Json<Todo>; responses: Responses } }
  '/todos/{key}': { patch: ById & { requestBody: Json<Partial<Todo>> }; delete: ById }
}

const api = createClient<Paths>({ baseUrl: '/api' })

export const handlers: Handlers = {
  onInsert: ({ row, fetch }) => api.POST('/todos', { body: row, fetch }),
  onUpdate: ({ key, changes, fetch }) => api.PATCH('/todos/{key}', { params: { path: { key } }, body: changes, fetch }),
  onDelete: ({ key, fetch }) => api.DELETE('/todos/{key}', { params: { path: { key } }, fetch }),
}

export const returning: Insert = ({ row, fetch, timeout }) =>
  api.POST('/todos', { body: row, fetch, signal: AbortSignal.timeout(timeout) })

export const throwing: Insert = async ({ row, fetch, timeout }) => {
  const { data, error } = await api.POST('/todos', { body: row, fetch, signal: AbortSignal.timeout(timeout) })
  if (error) throw error
  return data
}
