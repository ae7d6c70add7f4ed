// Two collections over one table: the reference is never wrapped, and the subject is the one under test.
import { collectionOf, newQueryClient, sourceOptions } from './collections.js'
import { errorsOf } from './queries.js'
import { openView } from './views.js'

let reference
let subject
let sending = false

/** Handlers that find the server unreachable, except during `deliver`. */
function heldHandlers(id) {
  const held = (handler) => (write) => {
    if (!sending) throw new app.pkg.OutboxUnreachable()
    return handler(write)
  }
  return Object.fromEntries(Object.entries(app.rest(id)).map(([name, handler]) => [name, held(handler)]))
}

async function makeSide(setup, wrapped) {
  const queryClient = newQueryClient()
  const source = await sourceOptions({ ...setup, queryClient })
  const config = wrapped ? outbox.collectionOptions(source, heldHandlers(setup.id)) : source
  const collection = await collectionOf(config, setup)
  // Keeps the source running while no view is open.
  collection.subscribeChanges(() => {}, { includeInitialState: false })
  return { queryClient, collection, views: [] }
}

function onBoth(act) {
  return Promise.all([reference, subject].map(act))
}

/** How a call ended. */
async function attempt(call) {
  try {
    await call()
    return 'done'
  } catch (error) {
    return `${error.name}: ${error.message}`
  }
}

export async function start({ wrapped, views, ...setup }) {
  if (wrapped) await app.start({ name: setup.id, collections: [] })
  reference = await makeSide(setup, false)
  subject = await makeSide(setup, wrapped)
  app.collections.todos = subject.collection
  for (const view of views) await open(view)
}

export async function open(view) {
  await onBoth(async ({ collection, views }) => views.push(await openView(collection, view)))
}

export async function close(at) {
  await onBoth(({ views }) => views.splice(at, 1)[0].close())
}

export function more(at) {
  return onBoth(({ views }) => attempt(views[at].more))
}

export function callUtil(name, argument) {
  return onBoth(({ collection }) => attempt(() => collection.utils[name](argument)))
}

export async function deliver() {
  sending = true
  await outbox.flush()
  sending = false
}

export function read() {
  return onBoth(({ collection, queryClient, views }) => ({
    busy: queryClient.isFetching() > 0 || views.some((view) => view.busy()),
    status: collection.status,
    errors: errorsOf(collection.health),
    views: views.map((view) => view.read()),
  }))
}
