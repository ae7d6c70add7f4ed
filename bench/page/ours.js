import { createCollection } from '@tanstack/db'
import { createOutbox } from 'wasm-outbox'
import { sqliteStore } from 'wasm-outbox/sqlite'
import { photoWorkloads } from './photos.js'
import { readingWorkloads } from './reading.js'
import { HANDLER_MS, network, range, row, sleep, source, untilShown, wallTime, workloads } from './shared.js'
import { teamWorkloads } from './team.js'
import { wideWorkloads } from './wide.js'

function start({ online = false, store, ...options } = {}) {
  const connectivity = network(online)
  const outbox = createOutbox({
    name: 'bench',
    user: 'u',
    connectivity,
    persist: false,
    store: store === 'sqlite' ? sqliteStore(globalThis.invokeMain) : store,
    ...options,
  })
  return { outbox, connect: connectivity.connect }
}

async function open({ rows, stored, waitUntilEdited, batch, url, online, store, ready }) {
  const { outbox, connect } = start({ online, store })
  const requests = []
  const onUpdate = async ({ key, changes, request }) => {
    requests.push(wallTime())
    await (url ? request('PATCH', `${url}/${key}`, changes) : sleep(HANDLER_MS))
  }
  const handlers = batch ? { onBatch: () => sleep(HANDLER_MS), batchSize: batch } : { onUpdate }
  const todos = createCollection(outbox.collectionOptions(source('todos', rows && range(rows, row)), handlers))
  const isEdited = () => !waitUntilEdited || todos.get(waitUntilEdited)?.edits > 0
  if (stored || waitUntilEdited) return untilShown(todos, () => todos.size === (stored ?? rows) && isEdited())
  await Promise.all([todos.preload(), ready && outbox.ready])
  return {
    outbox,
    requests,
    close: outbox.close,
    connect,
    edit(key, edits) {
      const transaction = todos.update(key, (draft) => {
        draft.edits = edits
      })
      return { transaction, saved: outbox.saved(transaction) }
    },
    delivered: (writes) => Promise.all(writes.map(({ transaction }) => transaction.when('settled'))),
  }
}

async function firstWrite({ delay }) {
  const { outbox } = start({ wasm: new Promise(() => {}) })
  const todos = createCollection(outbox.collectionOptions(source('todos'), { onInsert() {} }))
  if (delay) await sleep(delay)
  const began = performance.now()
  await outbox.saved(todos.insert(row(0)))
  return performance.now() - began
}

globalThis.work = {
  firstWrite,
  ...workloads(open),
  ...wideWorkloads(start, open),
  ...readingWorkloads(start),
  ...teamWorkloads(start),
  ...photoWorkloads(start),
}
