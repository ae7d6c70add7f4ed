import { type ReactNode, useState } from 'react'
import type { EntryConflict } from 'wasm-outbox'
import type { Failure } from 'wasm-outbox/react'
import { outbox } from '../data/db.ts'
import { Dialog } from './Dialog.tsx'
import { FIELDS } from './fields.ts'

type Props = { failure: Failure; conflict: EntryConflict }

/** Both sides have edited: the user picks a value for each field in dispute. Their other changes go along. */
function ByField({ failure: { id, row }, conflict: { theirs, fields } }: Props): ReactNode {
  const disputed = FIELDS.findings.filter(({ name }) => fields.includes(name))

  function settle(form: FormData): Promise<void> {
    const conceded = disputed.filter(({ name }) => form.get(name) === 'theirs')
    return outbox.retry(id, { changes: Object.fromEntries(conceded.map(({ name }) => [name, theirs?.[name]])) })
  }

  return (
    <form action={settle}>
      <p className="quiet">Someone else has changed “{String(row?.title)}” too. Choose what to keep.</p>
      {disputed.map(({ name, label }) => (
        <fieldset key={name}>
          <legend>{label}</legend>
          <label>
            <input type="radio" name={name} value="mine" required />
            <small>Yours</small>
            {String(row?.[name]) || '(empty)'}
          </label>
          <label>
            <input type="radio" name={name} value="theirs" />
            <small>Theirs</small>
            {String(theirs?.[name]) || '(empty)'}
          </label>
        </fieldset>
      ))}
      <div className="buttons">
        <button type="submit" className="primary">
          Keep these
        </button>
      </div>
    </form>
  )
}

/** One side has deleted the finding, and the other has edited it. */
function KeepOrDelete({ failure: { id, ids, op, row } }: Props): ReactNode {
  const insist = (): Promise<void> => outbox.retry(id)
  const concede = (): Promise<void> => outbox.discard(ids)
  const isMyDelete = op === 'delete'
  return (
    <>
      <p className="quiet">
        You {isMyDelete ? 'deleted' : 'changed'} “{String(row?.title)}”, and someone else has{' '}
        {isMyDelete ? 'changed' : 'deleted'} it.
      </p>
      <div className="buttons">
        <button type="button" className="danger" onClick={isMyDelete ? insist : concede}>
          Delete it
        </button>
        <button type="button" className="primary" onClick={isMyDelete ? concede : insist}>
          Keep it
        </button>
      </div>
    </>
  )
}

export function ConflictButton(props: Props): ReactNode {
  const [isOpen, setOpen] = useState(false)
  const areBothEdits = props.failure.op === 'update' && props.conflict.theirs
  return (
    <>
      <button type="button" className="primary" onClick={() => setOpen(true)}>
        Resolve
      </button>
      {isOpen && (
        <Dialog title="Two versions" onClose={() => setOpen(false)}>
          {areBothEdits ? <ByField {...props} /> : <KeepOrDelete {...props} />}
        </Dialog>
      )}
    </>
  )
}
