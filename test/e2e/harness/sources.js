// The two kinds of source that the in-page app reads the backend with.
import { QueryClient } from '@tanstack/query-core'
import { queryCollectionOptions } from '@tanstack/query-db-collection'

export const queryClient = new QueryClient({ defaultOptions: { queries: { retry: false } } })
queryClient.mount()

export async function getJson(url, init) {
  const response = await fetch(url, init)
  if (!response.ok) throw new Error(`${url} answered ${response.status}`)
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
        fail(new Error(`The stream of ${id} broke`))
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

export const sources = { query, sync }
