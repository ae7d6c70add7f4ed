import { createCollection } from '@tanstack/db'
import { startOfflineExecutor } from '@tanstack/offline-transactions'
import { syncTodos } from './sync-todos.js'

const rows = await (await fetch('/api/todos')).json()
const todos = createCollection({
  id: 'todos',
  getKey: (todo) => todo.id,
  startSync: true,
  sync: {
    sync({ begin, write, commit, markReady }) {
      begin()
      for (const value of rows) write({ type: 'insert', value })
      commit()
      markReady()
    },
  },
})
const executor = startOfflineExecutor({ collections: { todos }, mutationFns: { syncTodos } })
await executor.waitForInit()

/** Resolves when the transaction is stored. */
async function write(change) {
  const stored = (await executor.peekOutbox()).length
  const transaction = executor.createOfflineTransaction({ mutationFnName: 'syncTodos', autoCommit: false })
  transaction.mutate(() => change(todos))
  transaction.commit()
  while ((await executor.peekOutbox()).length === stored);
}

window.oldRelease = { executor, write }
