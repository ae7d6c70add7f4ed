// Each wrong use is a type error.
import { createCollection } from '@tanstack/db'
import { createOutbox, OutboxError } from 'wasm-outbox'
import { z } from 'zod'
import { outbox, source, typeOf } from './support.js'

// @ts-expect-error the check itself tells any from a type
typeOf(JSON.parse('')).is<string>()

// @ts-expect-error user is required
createOutbox({ name: 'app' })
// @ts-expect-error misspelt
createOutbox({ name: 'app', user: null, concurency: 2 })
// @ts-expect-error no such store
createOutbox({ name: 'app', user: null, store: 'localStorage' })
// @ts-expect-error not a binary
createOutbox({ name: 'app', user: null, wasm: 42 })
// @ts-expect-error migrate is synchronous
createOutbox({ name: 'app', user: null, migrate: async (entry) => entry })

// @ts-expect-error misspelt
outbox.collectionOptions(source, { onInsrt() {} })
// @ts-expect-error no such field
outbox.collectionOptions(source, { onInsert: ({ row }) => row.title })
// @ts-expect-error an update has changes, and no row
outbox.collectionOptions(source, { onUpdate: ({ row }) => row })
// @ts-expect-error not a row
outbox.collectionOptions(source, { onInsert: () => ({ id: 1 }) })
// @ts-expect-error a handler cannot widen the row
outbox.collectionOptions(source, { onInsert: (_: { row: { id: string; extra: number } }) => {} })
// @ts-expect-error onBatch takes the place of the three
outbox.collectionOptions(source, { onBatch() {}, onInsert() {} })
// @ts-expect-error one result for each write
outbox.collectionOptions(source, { onBatch: () => 'ok' })
// @ts-expect-error a flag hides why the request failed
outbox.collectionOptions(source, { onInsert: async () => (await fetch('/todos')).ok })
// @ts-expect-error a number is not read as a status
outbox.collectionOptions(source, { onUpdate: async () => (await fetch('/todos')).status })
// @ts-expect-error a function has sent nothing yet
outbox.collectionOptions(source, { onDelete: () => () => fetch('/todos') })
// @ts-expect-error nor has an observable
outbox.createOfflineAction({ name: 'a', onMutate() {}, mutationFn: () => ({ subscribe() {} }) })
// @ts-expect-error not a classification
createOutbox({ name: 'app', user: null, classify: () => 'retry' })
// @ts-expect-error classify is synchronous
createOutbox({ name: 'app', user: null, classify: async () => 'refused' as const })
// @ts-expect-error not a stamp
outbox.collectionOptions(source, { rowVersion: (row) => row.done })

const todos = createCollection(outbox.collectionOptions(source, {}))
// @ts-expect-error a field is missing
todos.insert({ id: 'a' })
// @ts-expect-error the key is a string
todos.utils.pacedUpdate(1, () => {})
// @ts-expect-error no such util
todos.utils.refresh()

const rename = outbox.createOfflineAction({
  name: 'rename',
  schema: z.object({ text: z.string() }),
  onMutate() {},
  mutationFn() {},
})
// @ts-expect-error not the schema's input
rename({ text: 1 })
// @ts-expect-error the payload is missing
rename()
// @ts-expect-error a name is required
outbox.createOfflineAction({ onMutate() {}, mutationFn() {} })
// @ts-expect-error a Lane is a string
outbox.createOfflineAction({ name: 'a', lane: () => 1, onMutate() {}, mutationFn() {} })

// @ts-expect-error the status is immutable
outbox.status.pending = 0
// @ts-expect-error not a transaction
outbox.saved(Promise.resolve())
// @ts-expect-error no such code
new OutboxError('offline', '')
