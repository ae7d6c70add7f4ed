import { print } from 'graphql'
import { GraphQLClient } from 'graphql-request'
import { ADD, EDIT, type Handlers, type Insert, REMOVE, graphqlUrl as url } from './shared.js'

export const handlers: Handlers = {
  onInsert: ({ row, fetch }) => new GraphQLClient(url, { fetch }).request(ADD, { row }),
  onUpdate: ({ key, changes, fetch }) => new GraphQLClient(url, { fetch }).request(EDIT, { key, changes }),
  onDelete: ({ key, fetch }) => new GraphQLClient(url, { fetch }).request(REMOVE, { key }),
}

export const returning: Insert = ({ row, fetch, timeout }) =>
  new GraphQLClient(url, { fetch, signal: AbortSignal.timeout(timeout), errorPolicy: 'all' }).rawRequest(print(ADD), {
    row,
  })

export const throwing: Insert = ({ row, fetch, timeout }) =>
  new GraphQLClient(url, { fetch, signal: AbortSignal.timeout(timeout) }).request(ADD, { row })
