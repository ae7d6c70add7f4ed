import { QueryClient } from '@tanstack/query-core'
import { queryCollectionOptions } from '@tanstack/query-db-collection'
import { createOutbox } from 'wasm-outbox'

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false

/** `typeOf(value).is<T>()` compiles only if the value's type is exactly T. */
export declare function typeOf<Actual>(value: Actual): {
  is<Expected>(...mismatch: Same<Actual, Expected> extends true ? [] : [actual: Actual]): void
}

export type Todo = { id: string; text: string; done: boolean }

export const outbox = createOutbox({ name: 'types', user: null })

export const source = queryCollectionOptions({
  id: 'todos',
  queryKey: ['todos'],
  queryFn: async (): Promise<Todo[]> => [],
  queryClient: new QueryClient(),
  getKey: (todo) => todo.id,
})
