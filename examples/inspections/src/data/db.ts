import { BTreeIndex, createCollection } from '@tanstack/db'
import { QueryClient } from '@tanstack/query-core'
import { queryCollectionOptions } from '@tanstack/query-db-collection'
import { createOutbox, type StandaloneHandlers } from 'wasm-outbox'
import { collections, sending } from './handlers.ts'
import type { Stored } from './model.ts'
import { fetchRows } from './reading.ts'
import { loadSession } from './session.ts'

// The Outbox tries a failed read again, and shows the stored rows meanwhile.
export const queryClient = new QueryClient({ defaultOptions: { queries: { retry: false } } })

export const outbox = createOutbox({
  ...sending,
  user: loadSession().then((session) => session?.user ?? null),
  background: true,
})

function open<T extends Stored>(id: string, handlers: StandaloneHandlers<T, string>, syncMode: 'eager' | 'on-demand') {
  const source = queryCollectionOptions({
    id,
    syncMode,
    queryClient,
    queryKey: [id],
    queryFn: ({ meta }) => fetchRows<T>(id, meta?.loadSubsetOptions),
    getKey: handlers.getKey,
  })
  return createCollection(outbox.collectionOptions<T, string>(source, handlers))
}

export const sites = open('sites', collections.sites, 'eager')
export const findings = open('findings', collections.findings, 'on-demand')
export const photos = open('photos', collections.photos, 'on-demand')

// With an index TanStack pages by cursor, and fills a page that an unsent delete has left short.
findings.createIndex((finding) => finding.notedAt, { indexType: BTreeIndex })
