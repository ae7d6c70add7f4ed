import type { ReactNode } from 'react'
import { type Failure, useFailures } from 'wasm-outbox/react'
import { outbox } from '../data/db.ts'
import { ConflictButton } from './Conflict.tsx'
import { type Complaints, FormButton } from './Form.tsx'
import { FIELDS } from './fields.ts'

function Refusal({ failure }: { failure: Failure }): ReactNode {
  const { id, ids, collection, op, row, error } = failure
  const complaints = (error?.body as { data?: Complaints } | undefined)?.data ?? {}
  const fields = op !== 'delete' && (collection === 'sites' || collection === 'findings') && FIELDS[collection]
  const reasons = Object.entries(complaints).map(([name, complaint]) => `${name}: ${complaint?.message}`)

  function discard(): void {
    if (confirm('Discard this change, and any that depend on it?')) outbox.discard(ids)
  }

  return (
    <>
      <small>Refused. {reasons.join(' ') || error?.message}</small>
      <div className="buttons">
        <button type="button" onClick={discard}>
          Discard
        </button>
        {fields && reasons.length ? (
          <FormButton
            label="Correct"
            title="Correct and send again"
            fields={fields}
            values={row}
            complaints={complaints}
            onSave={(changes) => outbox.retry(id, { changes })}
            isPrimary
          />
        ) : (
          <button type="button" className="primary" onClick={() => outbox.retry(id)}>
            Retry
          </button>
        )}
      </div>
    </>
  )
}

/** Lists, on every page, the changes that cannot go without the user's word. */
export function Failures(): ReactNode {
  const failures = useFailures(outbox)
  if (failures.length === 0) return null
  return (
    <ul className="failures" aria-label="Needs you">
      {failures.map((failure) => (
        <li key={failure.id} className="notice">
          <b>{String(failure.row?.title ?? failure.row?.name ?? 'A photo')}</b>
          {failure.conflict ? (
            <>
              <small>Someone else has {failure.conflict.theirs ? 'changed' : 'deleted'} this finding.</small>
              <div className="buttons">
                <ConflictButton failure={failure} conflict={failure.conflict} />
              </div>
            </>
          ) : (
            <Refusal failure={failure} />
          )}
        </li>
      ))}
    </ul>
  )
}
