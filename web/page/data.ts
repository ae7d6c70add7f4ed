// The app's data. This file and handlers.ts are all that a tab needs of the Outbox.
import { createCollection, createTransaction, type Transaction } from '@tanstack/db'
import { QueryClient } from '@tanstack/query-core'
import { queryCollectionOptions } from '@tanstack/query-db-collection'
import { createOutbox } from 'wasm-outbox'
import { endSession, forgetSession, listRows, openSession } from './backend.js'
import { actions, collections, type List, type ListId, type Todo } from './handlers.js'
import { changeSettings, settings, watchSetting } from './settings.js'

let { user } = settings()

export const outbox = createOutbox({
  name: 'sample',
  user,
  background: true,
  // Lets the page show which tab sent each request.
  headers: { 'Sample-Tab': encodeURIComponent(new URLSearchParams(location.search).get('name') ?? '') },
  // A real app would ask for a password here. The writes wait, and then go by themselves.
  onUnauthorized() {
    forgetSession()
    return openSession()
  },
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

export const lists = createCollection(outbox.collectionOptions(source<List>('lists'), collections.lists))
export const todos = createCollection(outbox.collectionOptions(source<Todo>('todos'), collections.todos))

function todosOf(listId: ListId): Todo[] {
  return todos.toArray.filter((todo) => todo.listId === listId)
}

export const completeAll = outbox.createOfflineAction({
  name: 'completeAll',
  onMutate: ({ listId }: { listId: ListId }) => {
    for (const { id } of todosOf(listId)) todos.update(id, (todo) => Object.assign(todo, { done: true }))
  },
  mutationFn: actions.completeAll,
})

/** The server's foreign key needs the todos to go first. The Outbox sees that by itself. */
export function deleteList(id: ListId): Transaction {
  return createTransaction({ mutationFn: outbox.mutationFn }).mutate(() => {
    for (const todo of todosOf(id)) todos.delete(todo.id)
    lists.delete(id)
  })
}

let loggingOut: Promise<unknown> = Promise.resolve()

/** Ends the session, and wipes the user's rows from this browser. Resolves with the number of unsent writes dropped. */
export function logOut(keepUnsent: boolean): Promise<number> {
  endSession()
  const wiped = outbox.reset({ keepUnsent })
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

watchSetting('user', async () => {
  await loggingOut
  user = settings().user
  await outbox.setUser(user)
  await reconnect()
})
watchSetting('offline', () => settings().offline || reconnect())
watchSetting('switchedAt', reconnect)
