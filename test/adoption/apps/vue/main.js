import { useLiveQuery } from '@tanstack/vue-db'
import { createApp, h, onScopeDispose, reactive, ref, shallowRef } from 'vue'
import { outbox, todos } from './todos.js'

function setup() {
  // biome-ignore lint/correctness/useHookAtTopLevel: a Vue composable, and not a React hook
  const { data } = useLiveQuery((q) => q.from({ todo: todos }))
  const status = shallowRef(outbox.status)
  onScopeDispose(outbox.subscribe((next) => (status.value = next)))
  const saved = ref(false)
  // A reactive proxy, which IndexedDB could not clone.
  const draft = reactive({ id: crypto.randomUUID(), text: '', done: false, tags: ['home'] })
  async function add(event) {
    event.preventDefault()
    await outbox.saved(todos.insert(draft))
    saved.value = true
  }
  return () =>
    h('form', { onSubmit: add }, [
      h('input', { 'aria-label': 'New todo', onInput: (event) => (draft.text = event.target.value) }),
      h('button', 'Add'),
      h('output', saved.value ? 'saved' : status.value.ready ? 'ready' : 'starting'),
      h(
        'ul',
        data.value.map((todo) => h('li', todo.text + (todo.$hasPendingWrites ? ' (unsent)' : ''))),
      ),
    ])
}

createApp({ setup }).mount('body')
