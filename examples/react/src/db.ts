import { createCollection } from '@tanstack/db'
import { QueryClient } from '@tanstack/query-core'
import { queryCollectionOptions } from '@tanstack/query-db-collection'
import { createOutbox } from 'wasm-outbox'

export type Todo = { id: string; text: string; done: boolean }

export const outbox = createOutbox({ name: 'react-todos', user: null })

// Left open, the Outbox from before a hot reload would go on sending with the old handlers.
if (import.meta.hot) {
  import.meta.hot.data.outbox?.close()
  import.meta.hot.data.outbox = outbox
}

/** Changes with each hot reload of this module. */
export const generation: string = crypto.randomUUID()

async function fetchTodos(): Promise<Todo[]> {
  const reply = await fetch('/api/todos')
  const { ok, status } = reply
  // The status tells the Outbox an outage, which it waits out, from a refusal.
  if (!ok) throw Object.assign(new Error(`The server answered ${status}.`), { status })
  return reply.json()
}

export const queryClient = new QueryClient()

export const todos = createCollection(
  outbox.collectionOptions(
    queryCollectionOptions({
      id: 'todos',
      queryKey: ['todos'],
      queryFn: fetchTodos,
      queryClient,
      retry: false, // the Outbox tries again after an outage
      getKey: (todo) => todo.id,
    }),
    {
      onInsert: ({ row, request }) => request('POST', '/api/todos', row),
      onUpdate: ({ key, changes, request }) => request('PATCH', `/api/todos/${key}`, changes),
      onDelete: ({ key, request }) => request('DELETE', `/api/todos/${key}`),
    },
  ),
)
