// Workloads for reading rows through a query collection, wrapped or not.
import { createCollection, createLiveQueryCollection, eq } from '@tanstack/db'
import { QueryClient } from '@tanstack/query-core'
import { queryCollectionOptions } from '@tanstack/query-db-collection'
import { range, row, sleep, timed } from './shared.js'

const SUBSET_ROWS = 200

const never = () => new Promise(() => {})

export function readingWorkloads(start) {
  /** Returns the way to make collections. The app lives on in `globalThis`, so that its memory can be measured. */
  function app({ unwrapped }) {
    const outbox = unwrapped ? undefined : start({ online: true }).outbox
    const queryClient = new QueryClient()
    const collections = []
    function collection(id, queryFn, options) {
      const getKey = (item) => item.id
      const source = queryCollectionOptions({ id, queryKey: [id], queryFn, queryClient, getKey, ...options })
      collections.push(createCollection(outbox?.collectionOptions(source, { onDelete() {} }) ?? source))
      return collections.at(-1)
    }
    globalThis.reading = { outbox, collections }
    return { outbox, collection }
  }

  /** Each list comes as JSON, in a task of its own. */
  function listsOf({ size, collections = 1 }) {
    const text = JSON.stringify(range(size / collections, row))
    return range(collections, () => () => new Response(text).json())
  }

  function visit(lists, options) {
    const { collection } = app(options)
    return Promise.all(lists.map((list, at) => collection(`list-${at}`, list).preload()))
  }

  function groupOf(items, group) {
    return createLiveQueryCollection((q) => q.from({ item: items }).where(({ item }) => eq(item.group, group)))
  }

  let fetches = 0

  return {
    async firstVisit(options) {
      const lists = listsOf(options)
      return timed(() => visit(lists, options))
    },
    /** Waits until the rows are in the wasm and the store too. */
    async comeToRest() {
      await globalThis.reading.outbox?.ready
      await sleep(3000)
    },
    async visitTask(options) {
      const lists = listsOf(options)
      await sleep(0)
      performance.mark('watched')
      await visit(lists, options)
      await this.comeToRest()
    },
    async storeSubsets({ size }) {
      const { outbox, collection } = app({})
      await outbox.ready
      const list = ({ meta }) => {
        const group = meta.loadSubsetOptions.where.args[1].value
        return range(SUBSET_ROWS, (at) => ({ ...row(group * SUBSET_ROWS + at), group }))
      }
      const items = collection('items', list, { syncMode: 'on-demand' })
      return timed(async () => {
        for (let group = size / SUBSET_ROWS - 1; group >= 0; group--) {
          const subset = groupOf(items, group)
          await subset.preload()
          await subset.cleanup()
        }
        await outbox.close()
      })
    },
    /** Opens one stored subset while the server does not answer. */
    async openSubset() {
      let items
      const time = await timed(() => {
        items = app({}).collection('items', never, { syncMode: 'on-demand' })
        return groupOf(items, 0).preload()
      })
      if (items.size !== SUBSET_ROWS) throw new Error(`${items.size} rows were loaded.`)
      return time
    },
    async openList() {
      const list = () => {
        fetches++
        return range(100, row)
      }
      const { outbox, collection } = app({})
      await Promise.all([collection('list', list).preload(), outbox.ready])
      await sleep(200)
      fetches = 0
    },
    async deleteTen() {
      const [items] = globalThis.reading.collections
      for (let at = 0; at < 10; at++) {
        await items.delete(`row-${at}`).when('settled')
        await sleep(100)
      }
    },
    fetches: async () => fetches,
  }
}
