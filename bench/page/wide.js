// Workloads for the features that no peer has, each at any size.
import { createCollection, createTransaction } from '@tanstack/db'
import { QueryClient } from '@tanstack/query-core'
import { queryCollectionOptions } from '@tanstack/query-db-collection'
import { median, range, row, sleep, source, timed, untilShown, wallTime } from './shared.js'

const settled = (transactions) => Promise.all(transactions.map((transaction) => transaction.when('settled')))

/** Marks the stretch whose tasks count. It lasts until the log has been compacted. */
async function watched(work) {
  await sleep(0)
  performance.mark('watched')
  await work()
  await sleep(3000)
}

export function wideWorkloads(start, open) {
  /** Handlers answer at once, so that only the Outbox is timed. */
  async function app({ rows = [], handlers, until, ...options } = {}) {
    const { outbox, connect } = start(options)
    const none = () => {}
    const all = handlers ?? { onInsert: none, onUpdate: none, onDelete: none }
    const items = createCollection(outbox.collectionOptions(source('items', rows), all))
    await Promise.all([items.preload(), outbox.ready])
    const saved = (transactions) => Promise.all(transactions.map(outbox.saved))
    /** Times making writes offline, and then delivering them. `until` stops once they are saved, or watches the drain. */
    const roundTrip = (write) =>
      timed(async () => {
        const transactions = write()
        await saved(transactions)
        const delivered = settled(transactions)
        const drain = () => {
          connect()
          return delivered
        }
        if (until === 'watched') await sleep(500).then(() => watched(drain))
        else if (until !== 'saved') await drain()
      })
    return { outbox, items, connect, saved, roundTrip }
  }

  const inserting =
    (make, options) =>
    async ({ size, until }) => {
      const { items, roundTrip } = await app({ ...options, until })
      const rows = range(size, make)
      return roundTrip(() => rows.map((item) => items.insert(item)))
    }

  let nextId = 0
  const assignId = ({ row }) => ({ ...row, id: `server-${nextId++}` })

  return {
    inserts: inserting((at) => row(at)),
    sqliteInserts: inserting((at) => row(at), { store: 'sqlite' }),
    largeRows: inserting((at) => row(at, `${at}`.padEnd(10_000, 'lorem ipsum '))),
    blobs: inserting((at) => ({ ...row(at), file: new Blob([new Uint8Array(10_000)]) })),
    batches: inserting((at) => row(at), { handlers: { onBatch() {} } }),
    chain: inserting((at) => ({ ...row(at), parent: `row-${at - 1}` })),
    async tempIds({ size }) {
      const { outbox, items, roundTrip } = await app({ handlers: { onInsert: assignId } })
      return roundTrip(() => range(size, (at) => items.insert({ ...row(at), id: outbox.tempId() })))
    },
    /** Saves writes with no wasm, and then lets that come and deliver them. */
    async inbox({ size }) {
      const wasm = Promise.withResolvers()
      const { outbox } = start({ online: true, wasm: wasm.promise })
      const items = createCollection(outbox.collectionOptions(source('items', []), { onInsert() {} }))
      return timed(async () => {
        const transactions = range(size, (at) => items.insert(row(at)))
        await Promise.all(transactions.map(outbox.saved))
        wasm.resolve('/outbox.wasm')
        await settled(transactions)
      })
    },
    async leaveUnsent({ size }) {
      const { outbox, items, saved } = await app()
      await saved([items.insert(range(size, row))])
      await outbox.close()
    },
    async installWorker() {
      globalThis.result = new Promise((resolve) => {
        globalThis.shifts = new BroadcastChannel('shift')
        globalThis.shifts.onmessage = ({ data }) => resolve(data)
      })
      await navigator.serviceWorker.register('/worker.js', { type: 'module' })
      await navigator.serviceWorker.ready
    },
    async deletes({ size, until }) {
      const { items, roundTrip } = await app({ rows: range(size, row), until })
      return roundTrip(() => range(size, (at) => items.delete(`row-${at}`)))
    },
    async actions({ size, until }) {
      const { outbox, items, roundTrip } = await app({ rows: range(100, row), until })
      const bump = outbox.createOfflineAction({
        name: 'bump',
        lane: ({ id }) => id,
        onMutate: ({ id }) => items.update(id, (draft) => void draft.edits++),
        mutationFn() {},
      })
      return roundTrip(() => range(size, (at) => bump({ id: `row-${at % 100}` })))
    },
    /** One transaction of parents with nine children each, all with temp ids. */
    async import({ size, until }) {
      const { outbox, items, roundTrip } = await app({ handlers: { onInsert: assignId }, until })
      const ids = range(size, outbox.tempId)
      const rows = ids.map((id, at) => ({ ...row(at), id, parent: at % 10 ? ids[at - (at % 10)] : null }))
      return roundTrip(() => [createTransaction({ mutationFn: outbox.mutationFn }).mutate(() => items.insert(rows))])
    },
    async refetch({ size }) {
      const { outbox } = start({ online: true })
      let fetches = 0
      const queryFn = async () => range(size, (at) => ({ ...row(at), edits: at % 100 ? 0 : fetches }))
      const options = { id: 'q', queryKey: ['q'], queryFn, queryClient: new QueryClient(), getKey: (item) => item.id }
      const items = createCollection(outbox.collectionOptions(queryCollectionOptions(options), {}))
      await Promise.all([items.preload(), outbox.ready])
      await sleep(500)
      fetches++
      return timed(() => items.utils.refetch())
    },
    async entries({ size }) {
      const { outbox, items, saved } = await app()
      await saved([items.insert(range(size, row))])
      return timed(() => outbox.entries.preload())
    },
    async reset({ size }) {
      const { outbox, items, saved } = await app()
      await saved([items.insert(range(size, row))])
      return timed(() => outbox.reset())
    },
    /** One edit until saved, with `size` Entries waiting, a tenth of them for the same row. */
    async keystroke({ size }) {
      const { items, saved } = await app({ rows: [row('typed')] })
      const type = () => items.update('row-typed', (draft) => void draft.edits++)
      if (size) await saved([items.insert(range(size * 0.9, row)), ...range(size * 0.1, type)])
      await sleep(1000)
      const times = []
      for (let count = 0; count < 300; count++) times.push(await timed(() => saved([type()])))
      return median(times)
    },
    async drainTask({ size, rows = size, ...options }) {
      const client = await open({ rows, ready: true, ...options })
      const writes = range(size, (at) => client.edit(`row-${at % rows}`, at + 1))
      await Promise.all(writes.map((write) => write.saved))
      const delivered = client.delivered(writes)
      await sleep(500)
      await watched(() => {
        client.connect()
        return delivered
      })
    },
    startTask: ({ size, id = 'todos', store }) =>
      watched(() => {
        const { outbox } = start({ store })
        const todos = createCollection(outbox.collectionOptions(source(id), {}))
        return untilShown(todos, () => todos.size === size)
      }),
    async saveInOpenTab({ writes }) {
      const made = range(writes, (at) => globalThis.app.edit(`row-${at}`, 1))
      await Promise.all(made.map((write) => write.saved))
    },
    async deliverInOpenTab({ writes }) {
      return timed(() => globalThis.app.delivered(range(writes, (at) => globalThis.app.edit(`row-${at}`, 1))))
    },
    async firstRequest() {
      while (!globalThis.app.requests.length) await sleep(5)
      return globalThis.app.requests[0]
    },
    async bareLock() {
      globalThis.granted = new Promise((resolve) =>
        navigator.locks.request('bare', () => new Promise(() => resolve(wallTime()))),
      )
    },
    lockGrantedAt: () => globalThis.granted,
    async noteClosing() {
      addEventListener('pagehide', () => localStorage.setItem('closedAt', wallTime()))
    },
    closedAt: async () => +localStorage.getItem('closedAt'),
    async strictCommit() {
      const opening = indexedDB.open('bare')
      opening.onupgradeneeded = () => opening.result.createObjectStore('s', { autoIncrement: true })
      await new Promise((resolve) => opening.addEventListener('success', resolve))
      const times = []
      for (let count = 0; count < 30; count++) {
        const time = await timed(() => {
          const transaction = opening.result.transaction('s', 'readwrite', { durability: 'strict' })
          transaction.objectStore('s').add(row(count))
          return new Promise((resolve) => transaction.addEventListener('complete', resolve))
        })
        times.push(time)
        await sleep(20)
      }
      return median(times)
    },
    /** What an app does without the Outbox: one IPC message and one transaction for each write. */
    async saveOneByOne({ writes, store }) {
      const client = await open({ rows: writes, store, ready: true })
      return timed(async () => {
        for (let at = 0; at < writes; at++) await client.edit(`row-${at}`, 1).saved
      })
    },
  }
}
