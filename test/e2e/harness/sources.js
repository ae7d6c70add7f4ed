// The kinds of source that the in-page app reads the backend with.
import { QueryClient } from '@tanstack/query-core'
import { queryCollectionOptions } from '@tanstack/query-db-collection'

export const queryClient = new QueryClient({ defaultOptions: { queries: { retry: false } } })
queryClient.mount()

export async function getJson(url, init) {
  const response = await fetch(url, init)
  if (!response.ok) throw Object.assign(new Error(`${url} answered ${response.status}`), { status: response.status })
  return response.json()
}

function query(id, options) {
  return queryCollectionOptions({
    id,
    queryKey: [id],
    queryFn: () => getJson(`/api/${id}`),
    queryClient,
    getKey: (row) => row.id,
    ...options,
  })
}

/** Follows the backend's stream: a full list on each connection, and then each change. */
function sync(id, options) {
  const follow = ({ begin, write, truncate, commit, markReady, markError, fail = markError }) => {
    let stream
    let timer
    const connect = () => {
      stream = new EventSource(`/api/${id}/stream`)
      stream.onmessage = ({ data }) => {
        const { list, change } = JSON.parse(data)
        begin()
        if (list) truncate()
        for (const message of list?.map((value) => ({ type: 'insert', value })) ?? [change]) write(message)
        commit()
        if (list) markReady()
      }
      stream.onerror = () => {
        stream.close()
        fail(new app.pkg.OutboxUnreachable(`The stream of ${id} broke`))
        timer = setTimeout(connect, 250)
      }
    }
    connect()
    return () => {
      clearTimeout(timer)
      stream.close()
    }
  }
  return { id, getKey: (row) => row.id, sync: { sync: follow, rowUpdateMode: 'full' }, ...options }
}

/** Asks for the rows whose `_u` is above its cursor: at the start, and on `utils.pull()`. */
function incremental(id, options) {
  let pull
  const follow = ({ begin, write, commit, markReady, markError, fail = markError, metadata }) => {
    pull = async () => {
      const after = metadata.collection.get('cursor')?.after
      const rows = await getJson(`/api/${id}${after ? `?after=${after}` : ''}`)
      begin()
      for (const value of rows) write({ type: value.deleted ? 'delete' : 'insert', value })
      metadata.collection.set('cursor', { after: Math.max(after ?? 0, ...rows.map((row) => row._u)) })
      commit()
    }
    pull().then(markReady, fail)
  }
  return { id, getKey: (row) => row.id, sync: { sync: follow }, utils: { pull: () => pull() }, ...options }
}

/** Says nothing by itself. A test speaks for it, through the sync params of its latest run in `app.feed`. */
function manual(id, options) {
  const follow = (params) => {
    const say = (messages, { full = false } = {}) => {
      params.begin()
      if (full) params.truncate()
      for (const message of messages) params.write(message)
      params.commit()
    }
    const list = (rows) =>
      say(
        rows.map((value) => ({ type: 'insert', value })),
        { full: true },
      )
    app.feed = { ...params, say, list }
    params.markReady()
  }
  return { id, getKey: (row) => row.id, sync: { sync: follow }, ...options }
}

export const sources = { query, sync, incremental, manual }
