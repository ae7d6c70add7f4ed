// Workloads for conflicts, and for the states of rows.
import { createCollection } from '@tanstack/db'
import { range, row, sleep, source, timed } from './shared.js'

export function teamWorkloads(start) {
  async function app(rows, handlers) {
    const { outbox, connect } = start()
    const items = createCollection(outbox.collectionOptions(source('items', rows), handlers))
    await Promise.all([items.preload(), outbox.ready])
    return { outbox, connect, items }
  }

  return {
    /** Offline edits until delivered. With `merge`, someone else has changed another field of each row. */
    async conflicts({ size, merge }) {
      const read = (key) => ({ ...row(Number(key.slice('row-'.length))), text: 'Changed elsewhere' })
      const handlers = { onUpdate() {}, ...(merge && { onConflict: 'merge', read }) }
      const { outbox, connect, items } = await app(range(size, row), handlers)
      const writes = range(size, (at) => items.update(`row-${at}`, (draft) => void draft.edits++))
      await Promise.all(writes.map(outbox.saved))
      const delivered = Promise.all(writes.map((write) => write.when('settled')))
      await sleep(200)
      return timed(() => {
        connect()
        return delivered
      })
    },
    /** Mounts a thousand badges as a list would, with `size` Entries waiting, until a write has reached one of them. */
    async badges({ size }) {
      const { outbox, items } = await app([row('last')], { onInsert() {}, onUpdate() {} })
      await outbox.saved(items.insert(range(size, row)))
      await sleep(3000)
      return timed(async () => {
        for (const { id } of range(999, row)) {
          if (items.utils.stateOf(id) !== 'saved') throw new Error(`${id} is not saved`)
          items.utils.subscribeState(id, () => {})
        }
        await new Promise((resolve) => {
          items.utils.subscribeState('row-last', (state) => state === 'saved' && resolve())
          items.update('row-last', (draft) => void draft.edits++)
        })
      })
    },
  }
}
