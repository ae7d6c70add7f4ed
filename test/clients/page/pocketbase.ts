import PocketBase from 'pocketbase'
import { type Handlers, type Insert, origin } from './shared.js'

const url = `${origin}/api/pocketbase`

const pb = new PocketBase(url).autoCancellation(false)

export const handlers: Handlers = {
  onInsert: ({ row, fetch }) => pb.collection('todos').create(row, { fetch }),
  onUpdate: ({ key, changes, fetch }) => pb.collection('todos').update(key, changes, { fetch }),
  onDelete: ({ key, fetch }) => pb.collection('todos').delete(key, { fetch }),
}

export const throwing: Insert = ({ row, fetch, timeout }) =>
  pb.collection('todos').create(row, { fetch, signal: AbortSignal.timeout(timeout) })

export const returning: Insert = ({ row, fetch, timeout }) =>
  pb
    .collection('todos')
    .create(row, { fetch, signal: AbortSignal.timeout(timeout) })
    .catch((error: Error) => error)

const byDefault = new PocketBase(url)

/** As it comes, the SDK cancels a request when another goes to the same path. */
export const cancelling: Handlers = { onInsert: ({ row }) => byDefault.collection('todos').create(row) }
