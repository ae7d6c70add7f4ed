// One collection, `todos`, wrapped or not. The harness's tab methods (insert, rows, refetch...) work on it.
import { queryOnce } from '@tanstack/db'
import { collectionOf, sourceOptions } from './collections.js'
import { queryOf, rowsOf } from './queries.js'
import { openView } from './views.js'

export { sourceOptions }

let isWrapped
let opened

async function send(method, path, body) {
  const headers = { 'content-type': 'application/json' }
  const response = await fetch(`/api/todos${path}`, { method, headers, body: JSON.stringify(body) })
  const reply = response.status === 204 ? undefined : await response.json()
  if (reply?.txid) await todos.utils.awaitTxId(reply.txid)
  else await todos.utils.refetch?.()
}

/** What an app without the Outbox would write. */
const ONLINE_HANDLERS = {
  onInsert: ({ transaction: { mutations } }) => send('POST', '', mutations[0].modified),
  onUpdate: ({ transaction: { mutations } }) => send('PATCH', `/${mutations[0].key}`, mutations[0].changes),
  onDelete: ({ transaction: { mutations } }) => send('DELETE', `/${mutations[0].key}`),
}

/** Starts the Outbox, if there is to be one, with no collection. */
export async function prepare(wrapped) {
  isWrapped = wrapped
  if (wrapped) await app.start({ collections: [] })
  else app.save = app.track
}

export function withHandlers(source, handlers) {
  if (isWrapped) return outbox.collectionOptions(source, { ...app.rest('todos'), ...handlers })
  // Not a copy, which would lose what an adapter keeps in hidden properties.
  return Object.assign(source, ONLINE_HANDLERS)
}

/** Opens the app with one view. It does not wait for rows. */
export async function start({ wrapped, view = {}, handlers, ...setup }) {
  await prepare(wrapped)
  const config = withHandlers(await sourceOptions(setup), handlers)
  globalThis.todos = await collectionOf(config, setup)
  app.collections.todos = todos
  opened = await openView(todos, view)
}

export function read() {
  return opened.read()
}

export async function once(view) {
  return rowsOf(await queryOnce(queryOf(todos, view)), view)
}

/** Opens one more view, which stays open. */
export async function open(view) {
  await openView(todos, view)
}
