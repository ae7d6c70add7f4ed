// How writes are sent. The page and the service worker both use this.
import type { SendingOptions, StandaloneHandlers } from 'wasm-outbox/worker'
import type { Finding, Photo, Site, Stored } from './model.ts'
import { pb } from './pocketbase.ts'
import { authorize } from './session.ts'

function handlersOf<T extends Stored>(name: string): StandaloneHandlers<T, string> {
  const records = pb.collection<T>(name)
  return {
    getKey: (row) => row.id,
    onInsert: ({ row, fetch }) => records.create(row, { fetch }),
    onUpdate: ({ key, changes, original, fetch }) =>
      records.update(key, changes, { fetch, headers: { 'If-Match': original.updated ?? '' } }),
    onDelete: ({ key, fetch }) => records.delete(key, { fetch }),
    read: (key, { fetch }) => records.getOne(key, { fetch }),
    keepFailed: true,
    // PocketBase has no idempotency keys. It refuses an insert that it has already, and `read` then finds the row.
    randomKeys: true,
  }
}

export const collections = {
  sites: handlersOf<Site>('sites'),
  findings: { ...handlersOf<Finding>('findings'), onConflict: 'merge' as const },
  photos: handlersOf<Photo>('photos'),
}

export const sending: SendingOptions = { name: 'inspections', collections, headers: authorize }
