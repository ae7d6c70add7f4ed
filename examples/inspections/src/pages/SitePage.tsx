import { eq } from '@tanstack/db'
import { useLiveInfiniteQuery } from '@tanstack/react-db'
import type { ReactNode } from 'react'
import { Link, useLocation } from 'wouter'
import { findings, sites } from '../data/db.ts'
import { type Finding, newId } from '../data/model.ts'
import { useSite } from '../data/queries.ts'
import { Badge } from '../parts/Badge.tsx'
import { FormButton } from '../parts/Form.tsx'
import { FIELDS } from '../parts/fields.ts'
import { Summary } from '../parts/Summary.tsx'
import { useSave } from '../parts/Toasts.tsx'

const PAGE_SIZE = 8
const BLANK = { title: '', tag: '', severity: 'medium', status: 'open', notes: '' } as const

export function SitePage({ id }: { id: string }): ReactNode {
  const save = useSave()
  const [, navigate] = useLocation()
  const { data: site, isReady } = useSite(id)
  const list = useLiveInfiniteQuery(
    (q) =>
      q
        .from({ finding: findings })
        .where(({ finding }) => eq(finding.site, id))
        .orderBy(({ finding }) => finding.notedAt, 'desc'),
    { pageSize: PAGE_SIZE },
  )

  function add(entered: Partial<Finding>): void {
    const finding = { ...BLANK, ...entered, id: newId(), site: id, notedAt: Date.now() }
    save('Finding added', findings.insert(finding))
    navigate(`/findings/${finding.id}`)
  }

  if (!site) return isReady && <p className="empty">This site is gone, or is not on this device.</p>
  return (
    <>
      <Link href="/" className="back">
        Sites
      </Link>
      <div className="heading">
        <div>
          <h1>{site.name}</h1>
          <p className="quiet">
            {site.address} <Badge collection={sites} id={id} />
          </p>
        </div>
        <FormButton label="New finding" fields={FIELDS.findings} values={BLANK} onSave={add} isPrimary />
      </div>
      <ul className="rows" aria-label="Findings">
        {list.data.map((finding) => (
          <li key={finding.id}>
            <Link href={`/findings/${finding.id}`}>
              <b>{finding.title}</b>
              <Summary finding={finding} />
            </Link>
            <Badge collection={findings} id={finding.id} />
          </li>
        ))}
      </ul>
      {list.isReady && list.data.length === 0 && <p className="empty">No findings on this device.</p>}
      {list.hasNextPage && (
        <button type="button" className="more" disabled={list.isFetchingNextPage} onClick={list.fetchNextPage}>
          Show older findings
        </button>
      )}
    </>
  )
}
