import { createRxDatabase } from 'rxdb'
import { replicateRxCollection } from 'rxdb/plugins/replication'
import { getRxStorageDexie } from 'rxdb/plugins/storage-dexie'
import { HANDLER_MS, range, row, sleep, workloads } from './shared.js'

const schema = {
  version: 0,
  primaryKey: 'id',
  type: 'object',
  properties: {
    id: { type: 'string', maxLength: 40 },
    text: { type: 'string' },
    edits: { type: 'number' },
    done: { type: 'boolean' },
  },
  required: ['id'],
}

async function open({ rows, stored, batch }) {
  const database = await createRxDatabase({ name: 'bench', storage: getRxStorageDexie() })
  const { todos } = await database.addCollections({ todos: { schema } })
  if (stored) {
    const found = await todos.find().exec()
    if (found.length !== stored) throw new Error(`RxDB found ${found.length} of ${stored} rows.`)
    return
  }
  const { success } = await todos.bulkInsert(range(rows, row))
  const documents = new Map(success.map((document) => [document.id, document]))
  let replication
  return {
    edit: (key, edits) => ({ saved: documents.get(key).incrementalPatch({ edits }) }),
    close: () => database.close(),
    connect() {
      const handler = () => sleep(HANDLER_MS).then(() => [])
      replication = replicateRxCollection({
        collection: todos,
        replicationIdentifier: 'bench',
        waitForLeadership: false,
        push: { handler, batchSize: batch },
      })
    },
    delivered: () => replication.awaitInSync(),
  }
}

globalThis.work = workloads(open)
