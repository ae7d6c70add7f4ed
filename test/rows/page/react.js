// Views through React's hooks, inside Suspense and an error boundary.
import { createLiveQueryCollection } from '@tanstack/db'
import { useLiveInfiniteQuery, useLiveSuspenseQuery } from '@tanstack/react-db'
import { Component, createElement, Suspense, startTransition, useLayoutEffect } from 'react'
import { createRoot } from 'react-dom/client'
import { queryOf, rowsOf } from './queries.js'

function Suspending({ query, view, report }) {
  const { data } = useLiveSuspenseQuery(query)
  useLayoutEffect(() => report({ seen: { status: 'ready', rows: rowsOf(data, view) } }))
  return null
}

function Infinite({ query, view, report }) {
  const result = useLiveInfiniteQuery(query, { pageSize: view.pageSize })
  const { status, hasNextPage, data } = result
  const seen = { status, hasNextPage, rows: rowsOf(data, view) }
  const busy = status === 'loading' || result.isFetchingNextPage
  useLayoutEffect(() => report({ seen, busy, more: result.fetchNextPage }))
  return null
}

const COMPONENTS = { suspense: Suspending, infinite: Infinite }

class Boundary extends Component {
  state = { failed: false }

  static getDerivedStateFromError() {
    return { failed: true }
  }

  render() {
    return this.state.failed ? null : this.props.children
  }
}

export function render(collection, view) {
  const built = queryOf(collection, view)
  // A query that the suspense hook makes forgets its error after one task, and React's retry may come later.
  const query = view.hook === 'suspense' ? createLiveQueryCollection(built) : built
  let latest = { seen: { status: 'suspended', rows: [] }, busy: true }
  function report(result) {
    latest = result
  }
  function onCaughtError(error) {
    latest = { seen: { status: 'error boundary', errors: [error.message], rows: [] } }
  }
  const root = createRoot(document.createElement('div'), { onCaughtError })
  const rows = createElement(COMPONENTS[view.hook], { query, view, report })
  // In a transition React shows no fallback, which it would keep up for 300 ms.
  startTransition(() => root.render(createElement(Boundary, null, createElement(Suspense, null, rows))))
  return {
    read: () => latest.seen,
    busy: () => !!latest.busy,
    more: () => latest.more(),
    close() {
      root.unmount()
      return query.cleanup?.()
    },
  }
}
