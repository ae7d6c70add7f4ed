import { Hono } from 'hono'
import { hc, parseResponse } from 'hono/client'
import { validator } from 'hono/validator'
import type { Handlers, Insert, Todo } from './shared.js'

const body = <T extends object>() => validator('json', (value: T) => value)

/** Only its type is used. */
const app = new Hono()
  .post('/todos', body<Todo>(), (context) => context.json(context.req.valid('json')))
  .patch('/todos/:key', body<Partial<Todo>>(), (context) => context.json(context.req.valid('json')))
  .delete('/todos/:key', (context) => context.body(null, 204))

const api = hc<typeof app>('/api')

export const handlers: Handlers = {
  onInsert: ({ row, fetch }) => api.todos.$post({ json: row }, { fetch }),
  onUpdate: ({ key, changes, fetch }) => api.todos[':key'].$patch({ param: { key }, json: changes }, { fetch }),
  onDelete: ({ key, fetch }) => api.todos[':key'].$delete({ param: { key } }, { fetch }),
}

export const returning: Insert = ({ row, fetch, timeout }) =>
  api.todos.$post({ json: row }, { fetch, init: { signal: AbortSignal.timeout(timeout) } })

export const throwing: Insert = ({ row, fetch, timeout }) =>
  parseResponse(api.todos.$post({ json: row }, { fetch, init: { signal: AbortSignal.timeout(timeout) } }))
