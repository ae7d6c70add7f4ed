'use client'
import { useLiveQuery } from '@tanstack/react-db'
import { useState, useSyncExternalStore } from 'react'
import { outbox, todos } from '../todos.js'

const isReady = () => outbox.status.ready

function List() {
  const { data } = useLiveQuery({ query: (q) => q.from({ todo: todos }) })
  return data.map((todo) => <li key={todo.id}>{todo.text + (todo.$hasPendingWrites ? ' (unsent)' : '')}</li>)
}

export default function Page() {
  const ready = useSyncExternalStore(outbox.subscribe, isReady, () => false)
  const [saved, setSaved] = useState(false)
  async function add(form) {
    await outbox.saved(todos.insert({ id: crypto.randomUUID(), text: form.get('text'), done: false }))
    setSaved(true)
  }
  return (
    <form action={add}>
      <input name="text" aria-label="New todo" />
      <button type="submit">Add</button>
      <output>{saved ? 'saved' : ready ? 'ready' : 'starting'}</output>
      <ul>{ready && <List />}</ul>
    </form>
  )
}
