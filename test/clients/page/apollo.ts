import { ApolloClient, HttpLink, InMemoryCache } from '@apollo/client'
import { ADD, EDIT, graphqlUrl, type Handlers, type Insert, keyed, REMOVE } from './shared.js'

const connect = (options?: HttpLink.Options) =>
  new ApolloClient({ cache: new InMemoryCache(), link: new HttpLink({ uri: graphqlUrl, ...options }) })

const apollo = connect()

const via = (id: string) => ({ context: { headers: keyed(id) } })

export const handlers: Handlers = {
  onInsert: ({ row, id }) => apollo.mutate({ mutation: ADD, variables: { row }, ...via(id) }),
  onUpdate: ({ key, changes, id }) => apollo.mutate({ mutation: EDIT, variables: { key, changes }, ...via(id) }),
  onDelete: ({ key, id }) => apollo.mutate({ mutation: REMOVE, variables: { key }, ...via(id) }),
}

const limited = (fetch: typeof globalThis.fetch, timeout: number) =>
  connect({ fetch, fetchOptions: { signal: AbortSignal.timeout(timeout) } })

export const returning: Insert = ({ row, fetch, timeout }) =>
  limited(fetch, timeout).mutate({ mutation: ADD, variables: { row }, errorPolicy: 'all' })

export const throwing: Insert = ({ row, fetch, timeout }) =>
  limited(fetch, timeout).mutate({ mutation: ADD, variables: { row } })
