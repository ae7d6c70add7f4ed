// The kinds of source. Each takes { id, queryClient, ...options } and gives collection options.
import { BTreeIndex, compileSingleRowExpression, localStorageCollectionOptions } from '@tanstack/db'
import { queryCollectionOptions } from '@tanstack/query-db-collection'

// Without an index, an ordered live query loads everything rather than a page.
const COMMON = { getKey: (row) => row.id, autoIndex: 'eager', defaultIndexType: BTreeIndex }

async function get(url) {
  // Through its cache, Chromium would keep a request waiting behind a held one for the same URL.
  const response = await fetch(url, { cache: 'no-store' })
  if (response.ok) return response.json()
  throw Object.assign(new Error(`The server answered ${response.status}`), { status: response.status })
}

function eager({ id, project, parse = (row) => row, ...options }) {
  const queryFn = async () => {
    const rows = await get(`/api/${id}`)
    return rows.filter((row) => row.project === project).map(parse)
  }
  return queryCollectionOptions({ ...COMMON, id, queryKey: project ? [id, project] : [id], queryFn, ...options })
}

/** What a backend would answer. Every ordered view is ordered by `rank`. */
function subsetOf(table, { where, orderBy, limit, offset = 0, cursor }, paging) {
  const filter = (rows, expression) => (expression ? rows.filter(compileSingleRowExpression(expression)) : rows)
  const sign = orderBy?.[0]?.compareOptions.direction === 'desc' ? -1 : 1
  const rows = filter(table, where).toSorted((a, b) => sign * (a.rank - b.rank))
  if (!cursor || paging === 'offset') return rows.slice(offset).slice(0, limit)
  return [...filter(rows, cursor.whereCurrent), ...filter(rows, cursor.whereFrom).slice(0, limit)]
}

function onDemand({ id, paging = 'cursor', ...options }) {
  const queryFn = async ({ meta: { loadSubsetOptions: subset } }) => {
    // The filter is sent so that the server can refuse one subset.
    const query = new URLSearchParams({ where: JSON.stringify(subset.where ?? null) })
    return subsetOf(await get(`/api/${id}?${query}`), subset, paging)
  }
  return queryCollectionOptions({ ...COMMON, id, queryKey: [id], queryFn, syncMode: 'on-demand', ...options })
}

/** Follows the backend's stream, and connects again by itself: a full list each time, and then each change. */
function pushing({ id }) {
  const sync = ({ begin, write, commit, markReady, reportError, reportHealthy }) => {
    let stream
    let timer
    let ready = false
    const receive = ({ data }) => {
      const { list, change } = JSON.parse(data)
      const messages = list?.map((value) => ({ type: 'insert', value })) ?? [change]
      begin({ snapshot: !!list })
      for (const message of messages) write(message)
      commit()
      if (ready) reportHealthy()
      else markReady()
      ready = true
    }
    const reconnect = () => {
      stream.close()
      if (ready) reportError(new Error('The stream broke'))
      timer = setTimeout(connect, 50)
    }
    const connect = () => {
      stream = new EventSource(`/api/${id}/stream`)
      stream.onmessage = receive
      stream.onerror = reconnect
    }
    connect()
    return () => {
      clearTimeout(timer)
      stream.close()
    }
  }
  return { ...COMMON, id, sync: { sync, rowUpdateMode: 'full' } }
}

async function electric({ id, syncMode = 'eager' }) {
  const { electricOptions } = await import('./electric.js')
  return electricOptions({ ...COMMON, id, syncMode })
}

function local({ id }) {
  return localStorageCollectionOptions({ ...COMMON, id, storageKey: id })
}

export const sources = { eager, onDemand, pushing, electric, local }
