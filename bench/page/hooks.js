// A React list with a badge on each row.
import { createCollection } from '@tanstack/db'
import { createElement, useEffect } from 'react'
import { createRoot } from 'react-dom/client'
import { createOutbox } from 'wasm-outbox'
import { useWriteState } from 'wasm-outbox/react'
import { network, range, row, source, timed } from './shared.js'

/** Mounts the badges of unsent rows, and delivers those, until each badge says so. */
async function hooks({ size }) {
  const connectivity = network(false)
  const outbox = createOutbox({ name: 'bench', user: 'u', connectivity, persist: false })
  const items = createCollection(outbox.collectionOptions(source('items', []), { onBatch() {} }))
  await outbox.ready
  const rows = range(size, row)
  await outbox.saved(items.insert(rows))

  const counts = { saved: 0, synced: 0 }
  const { promise, resolve } = Promise.withResolvers()
  function Badge({ id }) {
    const state = useWriteState(items, id)
    useEffect(() => {
      counts[state]++
      if (state === 'saved' && counts.saved === size) connectivity.connect()
      if (counts.synced === size) resolve()
    }, [state])
    return createElement('li', { hidden: true }, state)
  }
  return timed(() => {
    createRoot(document.body).render(rows.map(({ id }) => createElement(Badge, { id, key: id })))
    return promise
  })
}

globalThis.work = { hooks }
