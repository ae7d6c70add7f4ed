// Each module beside this one holds a client: the manual's `handlers`, and a `returning` and a `throwing` insert.
// No handler has a cast, so compiling them tests that the types accept what clients give.
import type { TypedDocumentNode } from '@graphql-typed-document-node/core'
import { parse } from 'graphql'
import type { CollectionHandlers, Flight } from '../../../dist/index.js'

export type Todo = { id: string; text: string }
export type Handlers = CollectionHandlers<Todo, string>

/** An `onInsert` that is also told how long its client should wait. */
export type Insert = (write: Flight & { row: Todo; timeout: number }) => ReturnType<NonNullable<Handlers['onInsert']>>

export const origin = location.origin
export const todosUrl = `${origin}/api/todos`
export const graphqlUrl = `${origin}/api/graphql`

export const ADD: TypedDocumentNode<{ add: Todo }, { row: Todo }> = parse(
  'mutation ($row: Fields!) { add(row: $row) { id text } }',
)
export const EDIT: TypedDocumentNode<{ edit: Todo }, { key: string; changes: Partial<Todo> }> = parse(
  'mutation ($key: ID!, $changes: Fields!) { edit(key: $key, changes: $changes) { id text } }',
)
export const REMOVE: TypedDocumentNode<{ remove: boolean }, { key: string }> = parse(
  'mutation ($key: ID!) { remove(key: $key) }',
)

export const keyed = (id: string) => ({ 'Idempotency-Key': `"${id}"` })
