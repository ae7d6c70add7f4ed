import { eq } from '@tanstack/db'
import { useLiveQuery } from '@tanstack/react-db'
import { type ReactNode, useSyncExternalStore } from 'react'
import type { OutboxEntry } from 'wasm-outbox'
import { generation, outbox, todos } from './db.ts'
import { useSaving } from './useSaving.ts'

type Stage = 'saving' | 'saved here' | 'synced' | 'failed'

function Badge({ stage }: { stage: Stage }): ReactNode {
  return (
    <span className="badge" data-stage={stage}>
      {stage}
    </span>
  )
}

function Status(): ReactNode {
  const { ready, blocked, pending, inFlight } = useSyncExternalStore(outbox.subscribe, () => outbox.status)
  const unsent = pending + inFlight
  if (!ready) return <output>Starting</output>
  return <output>{unsent ? `${unsent} to send${blocked ? ` (${blocked})` : ''}` : 'Nothing to send'}</output>
}

/** A refused write is rolled back, so it is drawn from its Entry. */
function Failure({ entry }: { entry: OutboxEntry }): ReactNode {
  return (
    <li>
      <span className="text">
        {String(entry.row?.text ?? todos.get(String(entry.key))?.text ?? entry.key)}
        <small>{entry.error?.message}</small>
      </span>
      <Badge stage="failed" />
      <button type="button" onClick={() => outbox.retry(entry.id)}>
        Retry
      </button>
      <button type="button" onClick={() => outbox.discard(entry.id)}>
        Discard
      </button>
    </li>
  )
}

function Todos(): ReactNode {
  const { save, isSaving, problem } = useSaving()
  const { data: rows } = useLiveQuery({
    queryKey: ['rows'],
    query: (q) => q.from({ todo: todos }).orderBy(({ todo }) => todo.text),
  })
  const { data: failures } = useLiveQuery({
    queryKey: ['failures'],
    query: (q) => q.from({ entry: outbox.entries }).where(({ entry }) => eq(entry.status, 'failed')),
  })
  const add = (form: FormData): void =>
    save(() => todos.insert({ id: crypto.randomUUID(), text: String(form.get('text')), done: false }))
  const mark = (id: string, done: boolean): void =>
    save(() => todos.update(id, (todo) => Object.assign(todo, { done })))

  return (
    <>
      <header>
        <h1>Todos</h1>
        <Status />
      </header>
      <form
        onSubmit={(event) => {
          event.preventDefault()
          add(new FormData(event.currentTarget))
          event.currentTarget.reset()
        }}
      >
        <input name="text" aria-label="New todo" placeholder="What needs doing?" autoComplete="off" required />
        <button type="submit">Add</button>
      </form>
      {problem && <p role="alert">{problem}</p>}
      <ul>
        {rows.map(({ id, text, done, $hasPendingWrites }) => (
          <li key={id}>
            <label className="text">
              <input type="checkbox" checked={done} onChange={() => mark(id, !done)} /> {text}
            </label>
            <Badge stage={isSaving(id) ? 'saving' : $hasPendingWrites ? 'saved here' : 'synced'} />
            <button type="button" onClick={() => save(() => todos.delete(id))}>
              Delete
            </button>
          </li>
        ))}
        {failures.map((entry) => (
          <Failure key={entry.id} entry={entry} />
        ))}
      </ul>
    </>
  )
}

/** A hot reload of db.ts makes new collections under the old ids, which a mounted useLiveQuery refuses. */
export function App(): ReactNode {
  return <Todos key={generation} />
}
