// Types reach the keys, the states and the hooks with no annotation.
import type { WriteState } from 'wasm-outbox'
import { useCurrentKey, useWriteState } from 'wasm-outbox/react'
import { todos } from './flow.js'
import { outbox, typeOf } from './support.js'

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
