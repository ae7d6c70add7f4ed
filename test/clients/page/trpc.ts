import { createTRPCClient, httpBatchLink, httpLink } from '@trpc/client'
import type { TRPCBuiltRouter, TRPCDefaultErrorShape, TRPCMutationProcedure } from '@trpc/server'
import { type Handlers, type Insert, origin, type Todo } from './shared.js'

type Mutation<Input, Output> = TRPCMutationProcedure<{ input: Input; output: Output; meta: object }>
type AppRouter = TRPCBuiltRouter<
  { ctx: object; meta: object; errorShape: TRPCDefaultErrorShape; transformer: false },
  {
    add: Mutation<{ row: Todo }, Todo>
    edit: Mutation<{ key: string; changes: Partial<Todo> }, Todo>
    remove: Mutation<{ key: string }, boolean>
    missing: Mutation<{ key: string }, boolean>
  }
>

const url = `${origin}/api/trpc`

const trpc = (fetch: typeof globalThis.fetch) => createTRPCClient<AppRouter>({ links: [httpLink({ url, fetch })] })

export const handlers: Handlers = {
  onInsert: ({ row, fetch }) => trpc(fetch).add.mutate({ row }),
  onUpdate: ({ key, changes, fetch }) => trpc(fetch).edit.mutate({ key, changes }),
  onDelete: ({ key, fetch }) => trpc(fetch).remove.mutate({ key }),
}

export const throwing: Insert = ({ row, fetch, timeout }) =>
  trpc(fetch).add.mutate({ row }, { signal: AbortSignal.timeout(timeout) })

export const returning: Insert = ({ row, fetch, timeout }) =>
  createTRPCClient<AppRouter>({ links: [httpBatchLink({ url, fetch })] })
    .add.mutate({ row }, { signal: AbortSignal.timeout(timeout) })
    .catch((error: Error) => error)

export const misrouted: Handlers = { onDelete: ({ key }) => trpc(fetch).missing.mutate({ key }) }
