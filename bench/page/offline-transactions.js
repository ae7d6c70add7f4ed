import { createCollection } from '@tanstack/db'
import { IndexedDBAdapter, startOfflineExecutor } from '@tanstack/offline-transactions'
import { HANDLER_MS, network, range, row, sleep, source, untilShown, workloads } from './shared.js'

async function open({ rows, waitUntilEdited, online = false }) {
  const { connect, ...detector } = network(online)
  const todos = createCollection(source('todos', range(rows, row)))
  // It has no call that tells when a write is stored, so its own adapter is watched.
  const saving = new Map()
  class Watched extends IndexedDBAdapter {
    async set(key, value) {
      await super.set(key, value)
      saving.get(key.slice(key.indexOf(':') + 1))?.()
    }
  }
  const executor = startOfflineExecutor({
    collections: { todos },
    mutationFns: { send: () => sleep(HANDLER_MS) },
    storage: new Watched(),
    onlineDetector: { ...detector, notifyOnline: connect, dispose() {} },
  })
  if (waitUntilEdited) return untilShown(todos, () => todos.get(waitUntilEdited)?.edits > 0)
  await executor.waitForInit()
  return {
    connect,
    edit(key, edits) {
      const offline = executor.createOfflineTransaction({ mutationFnName: 'send', autoCommit: false })
      const saved = new Promise((resolve) => saving.set(offline.id, resolve))
      offline.mutate(() =>
        todos.update(key, (draft) => {
          draft.edits = edits
        }),
      )
      return { saved, committed: offline.commit() }
    },
    delivered: (writes) => Promise.all(writes.map(({ committed }) => committed)),
  }
}

globalThis.work = workloads(open)
