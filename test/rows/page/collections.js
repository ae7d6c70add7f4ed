// Makes a collection from a source, wrapped or not.
import { collectionOptions, createCollection, DbClient } from '@tanstack/db'
import { QueryClient } from '@tanstack/query-core'
import { sources } from './sources.js'

export function newQueryClient() {
  const queryClient = new QueryClient({ defaultOptions: { queries: { retry: false } } })
  queryClient.mount()
  return queryClient
}

export function sourceOptions({ source = 'eager', id = 'todos', queryClient = newQueryClient(), options }) {
  return sources[source]({ id, queryClient, ...options })
}

/** What a server render that read `rows` sends to the page. */
async function dehydrated(id, rows) {
  const client = new DbClient()
  const descriptor = collectionOptions(id, () => sourceOptions({ id, options: { queryFn: async () => rows } }))
  await client.collection(descriptor).preload()
  const state = structuredClone(client.dehydrate())
  await client.cleanup()
  return state
}

/** `hydrated` and `initialData` are rows that the page came with. */
export async function collectionOf(config, { hydrated, initialData }) {
  if (!hydrated && !initialData) return createCollection(config)
  const client = new DbClient()
  if (hydrated) client.hydrate(await dehydrated(config.id, hydrated))
  const descriptor = collectionOptions(config.id, () => config)
  return client.collection(descriptor, { initialData })
}
