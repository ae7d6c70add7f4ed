import type { Transaction } from '@tanstack/db'
import { useLiveQuery } from '@tanstack/react-db'
import { type MouseEvent, type ReactNode, useState } from 'react'
import type { WriteState } from 'wasm-outbox'
import { type Failure, useFailures, useOutboxStatus, useWriteState } from 'wasm-outbox/react'
import { generation, outbox, todos } from './db.ts'
import { useFetchError, useStartError } from './problems.ts'

const STAGES = { saving: 'saving', saved: 'saved here', sending: 'saved here', failed: 'failed', synced: 'synced' }
const UNDONE = { insert: 'Not added', update: 'Not changed', delete: 'Not deleted' }

/** A double click on a button counts once: by its second half, the next row's button lies under the pointer. */
function ignoreRepeat(event: MouseEvent): void {
  if (event.detail > 1 && event.target instanceof HTMLButtonElement) event.stopPropagation()
}

function Badge({ state }: { state: WriteState }): ReactNode {
  return (
    <span className="badge" data-stage={STAGES[state]}>
      {STAGES[state]}
    </span>
  )
}

function RowBadge({ id }: { id: string }): ReactNode {
  return <Badge state={useWriteState(todos, id)} />
}

function Status({ stopped, failed }: { stopped: boolean; failed: number }): ReactNode {
  const { ready, blocked, pending, inFlight } = useOutboxStatus(outbox)
  const unsent = pending + inFlight
  if (!ready) return <output>{stopped ? 'Stopped' : 'Starting'}</output>
  return (
    <output>
      {unsent > 0 && `${unsent} to send${blocked ? ` (${blocked})` : ''} `}
      {failed > 0 && <a href="#top">{failed} failed</a>}
      {unsent + failed === 0 && 'Nothing to send'}
    </output>
  )
}

/** A refused write is rolled back, so it is drawn from its Entries. */
function Refused({ failure }: { failure: Failure }): ReactNode {
  return (
    <li className="refused">
      <span className="text">
        {String(failure.row?.text)}
        <small>
          {failure.op && UNDONE[failure.op]}. {failure.error?.message}
        </small>
      </span>
      <Badge state="failed" />
      <button type="button" onClick={() => outbox.retry(failure.ids)}>
        Retry
      </button>
      <button type="button" onClick={() => outbox.discard(failure.ids)}>
        Discard
      </button>
    </li>
  )
}

function Todos(): ReactNode {
  const [problem, setProblem] = useState<string>()
  const { data: rows, status } = useLiveQuery({
    queryKey: ['rows'],
    query: (q) => q.from({ todo: todos }).orderBy(({ todo }) => todo.text),
  })
  const failures = useFailures(outbox)
  const startError = useStartError()
  const fetchError = useFetchError()
  // A write that cannot be stored, as on a full disk, is no Entry and so no failure.
  const save = (write: Transaction): void => {
    setProblem(undefined)
    outbox.saved(write).catch((error: Error) => setProblem(error.message))
  }
  const add = (form: FormData): void =>
    save(todos.insert({ id: crypto.randomUUID(), text: String(form.get('text')), done: false }))
  const mark = (id: string, done: boolean): void => save(todos.update(id, (todo) => Object.assign(todo, { done })))

  return (
    <>
      <header>
        <h1>Todos</h1>
        <Status stopped={!!startError} failed={failures.length} />
      </header>
      <form
        hidden={status === 'error' || !!startError}
        onSubmit={(event) => {
          event.preventDefault()
          add(new FormData(event.currentTarget))
          event.currentTarget.reset()
        }}
      >
        <input name="text" aria-label="New todo" placeholder="What needs doing?" autoComplete="off" required />
        <button type="submit">Add</button>
      </form>
      {startError && <p role="alert">{startError.message}</p>}
      {fetchError && <p role="alert">The list could not be fetched. {fetchError.message}</p>}
      {problem && !startError && <p role="alert">{problem}</p>}
      <ul onClickCapture={ignoreRepeat}>
        {failures.map((failure) => (
          <Refused key={failure.id} failure={failure} />
        ))}
        {rows.map(({ id, text, done }) => (
          <li key={todos.utils.stableKey(id)}>
            <label className="text">
              <input type="checkbox" checked={done} onChange={() => mark(id, !done)} /> {text}
            </label>
            <RowBadge id={id} />
            <button type="button" onClick={() => save(todos.delete(id))}>
              Delete
            </button>
          </li>
        ))}
      </ul>
    </>
  )
}

/** A hot reload of db.ts makes new collections under the old ids, which a mounted useLiveQuery refuses. */
export function App(): ReactNode {
  return <Todos key={generation} />
}
