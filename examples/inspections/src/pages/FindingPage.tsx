import type { ReactNode } from 'react'
import { Link, useLocation } from 'wouter'
import { findings } from '../data/db.ts'
import type { Finding } from '../data/model.ts'
import { useFinding, useSite } from '../data/queries.ts'
import { Badge } from '../parts/Badge.tsx'
import { FormButton } from '../parts/Form.tsx'
import { FIELDS } from '../parts/fields.ts'
import { Photos } from '../parts/Photos.tsx'
import { Summary } from '../parts/Summary.tsx'
import { useSave } from '../parts/Toasts.tsx'

export function FindingPage({ id }: { id: string }): ReactNode {
  const { data: finding, isReady } = useFinding(id)
  if (finding) return <Details finding={finding} />
  return isReady && <p className="empty">This finding is gone, or is not on this device.</p>
}

function Details({ finding }: { finding: Finding }): ReactNode {
  const save = useSave()
  const [, navigate] = useLocation()
  const { data: site } = useSite(finding.site)
  const { id, title, notes } = finding

  function edit(changes: Partial<Finding>): void {
    const write = findings.update(id, (draft) => Object.assign(draft, changes))
    save('Finding changed', write)
  }

  function remove(): void {
    if (!confirm('Delete this finding and its photos?')) return
    save('Finding deleted', findings.delete(id))
    navigate(`/sites/${finding.site}`)
  }

  return (
    <>
      <Link href={`/sites/${finding.site}`} className="back">
        {site?.name}
      </Link>
      <article className="card">
        <div className="heading">
          <h1>{title}</h1>
          <Badge collection={findings} id={id} />
        </div>
        <Summary finding={finding} />
        {notes && <p className="notes">{notes}</p>}
        <div className="buttons">
          <button type="button" className="danger" onClick={remove}>
            Delete
          </button>
          <FormButton label="Edit" title="Edit finding" fields={FIELDS.findings} values={finding} onSave={edit} />
        </div>
      </article>
      <Photos findingId={id} />
    </>
  )
}
