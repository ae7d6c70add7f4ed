// The app's data. This file is all that the sample needs of the Outbox.
import { createCollection, createTransaction, type Transaction } from '@tanstack/db'
import { QueryClient } from '@tanstack/query-core'
import { queryCollectionOptions } from '@tanstack/query-db-collection'
import { createOutbox } from 'wasm-outbox'
import { forgetSession, listRows, openSession } from './backend.js'
import { changeSettings, settings, watchSetting } from './settings.js'

/** A temp id, until the server has assigned a number. */
type ListId = number | string

export type List = { id: ListId; name: string; position: number }
export type Todo = { id: string; listId: ListId; title: string; done: boolean; position: number }

let { user } = settings()

export const outbox = createOutbox({
  name: 'sample',
  user,
  // Only for the Offline switch. Most apps leave this to the browser.
  connectivity: {
    isOnline: () => !settings().offline,
    subscribe: (listener) => watchSetting('offline', listener),
  },
})

const queryClient = new QueryClient()

function source<Row extends { id: string | number }>(id: string) {
  return queryCollectionOptions({
    id,
    queryKey: [id],
    queryFn: () => listRows<Row>(`/api/${id}`, user),
    queryClient,
    getKey: (row: Row): Row['id'] => row.id,
    refetchInterval: 5000,
    retry: false,
  })
}

/** Lets the page show which tab sent each request. */
const fromTab = {
  headers: { 'Sample-Tab': encodeURIComponent(new URLSearchParams(location.search).get('name') ?? '') },
}

export const lists = createCollection(
  outbox.collectionOptions(source<List>('lists'), {
    onInsert: ({ row, request }) => request('POST', '/api/lists', row, fromTab),
    onUpdate: ({ key, changes, request }) => request('PATCH', `/api/lists/${key}`, changes, fromTab),
    onDelete: ({ key, request }) => request('DELETE', `/api/lists/${key}`, undefined, fromTab),
  }),
)

export const todos = createCollection(
  outbox.collectionOptions(source<Todo>('todos'), {
    onInsert: ({ row, request }) => request('POST', '/api/todos', row, fromTab),
    onUpdate: ({ key, changes, request }) =>
      request('PATCH', `/api/todos/${encodeURIComponent(key)}`, changes, fromTab),
    onDelete: ({ key, request }) => request('DELETE', `/api/todos/${encodeURIComponent(key)}`, undefined, fromTab),
  }),
)

function todosOf(listId: ListId): Todo[] {
  return todos.toArray.filter((todo) => todo.listId === listId)
}

export const completeAll = outbox.createOfflineAction({
  name: 'completeAll',
  onMutate: ({ listId }: { listId: ListId }) => {
    for (const { id } of todosOf(listId)) todos.update(id, (todo) => Object.assign(todo, { done: true }))
  },
  mutationFn: ({ listId }, { request }) => request('POST', `/api/lists/${listId}/complete`, undefined, fromTab),
})

/** The server's foreign key needs the todos to go first. The Outbox sees that by itself. */
export function deleteList(id: ListId): Transaction {
  return createTransaction({ mutationFn: outbox.mutationFn }).mutate(() => {
    for (const todo of todosOf(id)) todos.delete(todo.id)
    lists.delete(id)
  })
}

let loggingOut: Promise<unknown> = Promise.resolve()

/** Wipes the user's data from this browser. Resolves with the number of unsent writes dropped. */
export function logOut(): Promise<number> {
  const wiped = outbox.reset()
  loggingOut = Promise.allSettled([wiped])
  // At once, so that no tab reads this user's rows again.
  changeSettings({ user: null })
  return wiped
}

/** Whatever fails here is tried again by the next refetch, and shows in the inspector meanwhile. */
async function reconnect(): Promise<void> {
  await Promise.allSettled([openSession()])
  await Promise.allSettled([outbox.flush(), lists.utils.refetch(), todos.utils.refetch()])
}

// A real app would ask for a password here. The writes wait, and then go by themselves.
outbox.subscribe(({ blocked, leader }) => {
  if (blocked !== 'unauthorized' || !leader) return
  forgetSession()
  openSession()
})

watchSetting('user', async () => {
  await loggingOut
  user = settings().user
  await outbox.setUser(user)
  await reconnect()
})
watchSetting('offline', () => settings().offline || reconnect())
watchSetting('switchedAt', reconnect)
