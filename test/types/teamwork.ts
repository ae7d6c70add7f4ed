// Types reach keys, states, hooks and conflicts with no annotation.
import type { WriteState } from 'wasm-outbox'
import { useCurrentKey, useWriteState } from 'wasm-outbox/react'
import { todos } from './flow.js'
import { outbox, source, type Todo, typeOf } from './support.js'

typeOf(todos.utils.currentKey('a')).is<string>()
typeOf(todos.utils.stableKey('a')).is<string>()
todos.utils.subscribeState('a', (state) => typeOf(state).is<WriteState>())
typeOf(outbox.undo(todos.delete('a'))).is<Promise<boolean>>()
// @ts-expect-error: a correction is for one Entry
outbox.retry(['a', 'b'], { changes: {} })

export function Page(): null {
  typeOf(useCurrentKey(todos, 'a')).is<string>()
  // @ts-expect-error: the keys of todos are strings
  useWriteState(todos, 1)
  return null
}

outbox.collectionOptions(source, {
  onConflict({ key, changes, theirs, fields }) {
    typeOf(key).is<string>()
    typeOf(theirs).is<Todo | undefined>()
    typeOf(fields).is<('id' | 'text' | 'done')[]>()
    return changes
  },
  read: (key, { request }) => request('GET', `/todos/${key}`),
})
// @ts-expect-error: there is no such policy
outbox.collectionOptions(source, { onConflict: 'theirs' })
