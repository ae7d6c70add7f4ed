import type { ReactNode } from 'react'
import type { Finding } from '../data/model.ts'

const DAY = new Intl.DateTimeFormat(undefined, { day: 'numeric', month: 'short' })

export function Summary({ finding: { severity, status, tag, notedAt } }: { finding: Finding }): ReactNode {
  return (
    <small className="summary">
      <span data-level={status === 'fixed' ? status : severity}>{status === 'fixed' ? status : severity}</span>
      {tag && <span>{tag}</span>}
      <span>{DAY.format(notedAt)}</span>
    </small>
  )
}
