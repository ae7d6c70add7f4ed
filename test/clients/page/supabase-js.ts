import { createClient } from '@supabase/supabase-js'
import { type Handlers, type Insert, origin } from './shared.js'

const url = `${origin}/api/supabase`
const anonKey = 'anon'
const accessToken = async () => 'token'

const db = (fetch: typeof globalThis.fetch) => createClient(url, anonKey, { accessToken, global: { fetch } })

const supabase = db(fetch)

export const handlers: Handlers = {
  onInsert: ({ row }) => supabase.from('todos').insert(row).select(),
  onUpdate: ({ key, changes }) => supabase.from('todos').update(changes).eq('id', key).select(),
  onDelete: ({ key }) => supabase.from('todos').delete().eq('id', key),
}

export const returning: Insert = ({ row, fetch, timeout }) =>
  db(fetch).from('todos').insert(row).abortSignal(AbortSignal.timeout(timeout))

export const throwing: Insert = ({ row, fetch, timeout }) =>
  db(fetch).from('todos').insert(row).select().abortSignal(AbortSignal.timeout(timeout)).throwOnError()

export const viaFunction: Handlers = { onInsert: ({ row }) => supabase.functions.invoke('add', { body: row }) }

export const viaStorage: Handlers = { onInsert: ({ row }) => supabase.storage.from('todos').upload(row.id, row.text) }
