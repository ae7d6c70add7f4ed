// Types reach the collection, the handlers and the actions with no annotation.
import { createCollection, createTransaction, debounceStrategy, type Transaction } from '@tanstack/db'
import { QueryClient } from '@tanstack/query-core'
import { queryCollectionOptions } from '@tanstack/query-db-collection'
import * as v from 'valibot'
import {
  type CollectionFlight,
  type CollectionHandlers,
  createOutbox,
  type Flight,
  OutboxError,
  type OutboxStatus,
} from 'wasm-outbox'
import { z } from 'zod'
import { outbox, source, type Todo, typeOf } from './support.js'

export const todos = createCollection(
  outbox.collectionOptions(source, {
    onInsert({ key, row, id, attempt, user, signal, request }) {
      typeOf(key).is<string>()
      typeOf(row).is<Todo>()
      typeOf({ id, attempt, user, signal }).is<{
        id: string
        attempt: number
        user: string | null
        signal: AbortSignal
      }>()
      return request('POST', '/todos', row)
    },
    async onUpdate({ changes, original, request }) {
      typeOf(changes).is<Partial<Todo>>()
      typeOf(original).is<Todo>()
      typeOf(await request<Todo>('GET', '/todos/1')).is<Todo>()
    },
    onDelete: ({ key, original }) => [typeOf(key).is<string>(), typeOf(original).is<Todo>()],
    rowVersion: (row) => row.text,
    pacing: debounceStrategy({ wait: 100 }),
  }),
)
typeOf(todos.get('a')?.done).is<boolean | undefined>()
typeOf(todos.get('a')?.$hasPendingWrites).is<boolean | undefined>()
typeOf(todos.utils.isFetching).is<boolean>()
typeOf(todos.utils.writeDelete).is<typeof source.utils.writeDelete>()
typeOf(todos.utils.pacedUpdate('a', (draft) => typeOf(draft.done).is<boolean>())).is<Transaction>()
typeOf(outbox.saved(todos.update('a', (draft) => typeOf(draft.text).is<string>()))).is<Promise<void>>()
createTransaction<Todo>({ mutationFn: outbox.mutationFn })
createTransaction({ mutationFn: outbox.mutationFn })

// Handlers may return the row, nothing, or what fetch gave them.
outbox.collectionOptions(source, { onInsert: ({ row }) => row, onUpdate: () => fetch('/todos') })

// They may also return a failure, the row in an envelope, or a result for each write of a batch.
outbox.collectionOptions(source, { onInsert: ({ row }) => [row], onUpdate: () => ({ ok: false }) })
outbox.collectionOptions(source, { onInsert: ({ row }) => ({ data: row }), onDelete: async () => true })
outbox.collectionOptions(source, { onBatch: (writes, { fetch }) => Promise.all(writes.map(({ key }) => fetch(key))) })
outbox.collectionOptions(source, { onBatch: (writes) => Promise.allSettled(writes.map(({ key }) => fetch(key))) })
outbox.collectionOptions(source, { onBatch: (writes) => writes.map(({ key }) => ({ id: key, status: 422 })) })
outbox.collectionOptions(source, { onDelete: (write) => typeOf(write.fetch).is<typeof fetch>() })
createOutbox({ name: 'app', user: null, classify: (error) => (error.status === 403 ? 'unauthorized' : undefined) })

// A row may have fields with the names that an envelope or a function has.
type Call = { id: string; status: 'open' | 'done'; call: { minutes: number }; subscribe: boolean }
export const callHandlers: CollectionHandlers<Call> = {
  onInsert: () => fetch('/calls'),
  onUpdate: ({ original }) => ({ status: 200, data: original }),
  onDelete: ({ original }) => original,
}

// A delete or an action may leave the type of its reply open.
declare function send(): Promise<unknown>
outbox.collectionOptions(source, { onDelete: send })
outbox.createOfflineAction({ name: 'open', onMutate() {}, mutationFn: send })

// Options written in place, with a schema whose input and output differ.
const schema = z.object({
  id: z.number(),
  due: z.string().transform((text) => new Date(text)),
  tag: z.string().default(''),
})
const events = createCollection(
  outbox.collectionOptions(
    queryCollectionOptions({
      id: 'events',
      schema,
      queryKey: ['events'],
      queryFn: () => [],
      queryClient: new QueryClient(),
      getKey: (event) => event.id,
    }),
    {
      onBatch(writes, flight) {
        typeOf(flight).is<CollectionFlight>()
        return writes.map((write) => {
          typeOf(write.key).is<number>()
          if (write.op === 'insert') typeOf(write.row).is<z.output<typeof schema>>()
          if (write.op === 'update') typeOf(write.changes.due).is<Date | undefined>()
          return write.op === 'delete' ? new Error('no') : write.row
        })
      },
    },
  ),
)
events.insert({ id: 1, due: '2030-01-01' })
typeOf(events.get(1)?.due).is<Date | undefined>()
events.utils.pacedUpdate(1, (draft) => typeOf(draft.due).is<string>())
// @ts-expect-error an insert takes the schema's input
events.insert({ id: 1, due: new Date() })
// @ts-expect-error the key is a number
events.get('1')

// Options written in place, with the row's type coming from queryFn.
const inPlace = createCollection(
  outbox.collectionOptions(
    queryCollectionOptions({
      id: 'in place',
      queryKey: ['todos'],
      queryFn: async (): Promise<Todo[]> => [],
      queryClient: new QueryClient(),
      getKey: (todo) => todo.id,
    }),
    { onInsert: ({ key, row }) => typeOf({ key, row }).is<{ key: string; row: Todo }>() },
  ),
)
typeOf(inPlace.get('a')?.text).is<string | undefined>()
typeOf(inPlace.utils.dataUpdatedAt).is<number>()

// A custom source, with utils of its own.
const pushed = createCollection(
  outbox.collectionOptions(
    {
      id: 'pushed',
      getKey: (todo: Todo) => todo.id,
      sync: { sync: ({ write }) => write({ type: 'insert', value: { id: 'a', text: '', done: false } }) },
      utils: { reconnect: () => Date.now() },
    },
    { onDelete: ({ key, original }) => typeOf({ key, original }).is<{ key: string; original: Todo }>() },
  ),
)
typeOf(pushed.utils.reconnect()).is<number>()
typeOf(pushed.get('a')?.done).is<boolean | undefined>()

// A custom source, whose row comes from its schema alone.
const checked = createCollection(
  outbox.collectionOptions(
    { id: 'checked', schema, getKey: (event) => event.id, sync: { sync() {} } },
    { onInsert: ({ key, row }) => typeOf({ key, due: row.due }).is<{ key: number; due: Date }>() },
  ),
)
checked.insert({ id: 1, due: '2030-01-01' })
typeOf(checked.get(1)?.tag).is<string | undefined>()

// A collection of one row stays one.
const single = outbox.collectionOptions({ ...source, singleResult: true }, {})
typeOf(createCollection(single).singleResult).is<true>()
typeOf(todos.singleResult).is<undefined>()

const withZod = outbox.createOfflineAction({
  name: 'zod',
  schema,
  lane: (payload) => payload.tag,
  onMutate: (payload) => typeOf(payload.due).is<Date>(),
  mutationFn: (payload, flight) => [typeOf(payload.tag).is<string>(), typeOf(flight).is<Flight>()],
})
typeOf(withZod).is<(payload: z.input<typeof schema>) => Transaction>()

const withValibot = outbox.createOfflineAction({
  name: 'valibot',
  schema: v.pipe(v.string(), v.transform(Number)),
  onMutate: (payload) => typeOf(payload).is<number>(),
  mutationFn: (payload) => typeOf(payload).is<number>(),
})
typeOf(withValibot).is<(payload: string) => Transaction>()

const withoutSchema = outbox.createOfflineAction({
  name: 'plain',
  onMutate: (id: string) => todos.delete(id),
  mutationFn: (id) => typeOf(id).is<string>(),
})
typeOf(withoutSchema).is<(payload: string) => Transaction>()
outbox.createOfflineAction({ name: 'no payload', onMutate() {}, mutationFn() {} })()

typeOf(outbox.entries.get('id')?.status).is<'pending' | 'in-flight' | 'failed' | undefined>()
typeOf(outbox.reset()).is<Promise<number>>()
outbox.subscribe((status) => typeOf(status).is<OutboxStatus>())
outbox.ready.catch((error: unknown) => error instanceof OutboxError && error.code === 'wasm')
createOutbox({ name: 'app', user: null, version: 2, migrate: (entry) => ({ ...entry, row: { ...entry.row } }) })
createOutbox({ name: 'app', user: null, wasm: fetch('/outbox.wasm') })

// Handlers that are declared apart fit too.
const declared: CollectionHandlers<Todo, string> = { onInsert: ({ row, request }) => request('POST', '/todos', row) }
typeOf(createCollection(outbox.collectionOptions(source, declared)).get('a')?.id).is<string | undefined>()
