import { useLiveQuery } from '@tanstack/react-db'
import type { ReactNode } from 'react'
import { Link } from 'wouter'
import { sites } from '../data/db.ts'
import { newId, type Site } from '../data/model.ts'
import { Badge } from '../parts/Badge.tsx'
import { FormButton } from '../parts/Form.tsx'
import { FIELDS } from '../parts/fields.ts'
import { useSave } from '../parts/Toasts.tsx'

export function SitesPage(): ReactNode {
  const save = useSave()
  const { data: rows, isReady } = useLiveQuery({
    query: (q) => q.from({ site: sites }).orderBy(({ site }) => site.name),
  })

  const add = (entered: Partial<Site>): void =>
    save('Site added', sites.insert({ id: newId(), name: '', address: '', ...entered }))

  return (
    <>
      <div className="heading">
        <h1>Sites</h1>
        <FormButton label="New site" fields={FIELDS.sites} onSave={add} isPrimary />
      </div>
      <ul className="rows" aria-label="Sites">
        {rows.map(({ id, name, address }) => (
          <li key={id}>
            <Link href={`/sites/${id}`}>
              <b>{name}</b>
              <small>{address}</small>
            </Link>
            <Badge collection={sites} id={id} />
          </li>
        ))}
      </ul>
      {isReady && rows.length === 0 && <p className="empty">No sites on this device.</p>}
    </>
  )
}
