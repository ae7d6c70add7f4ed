import type { ReactNode } from 'react'
import type { Blocked, OutboxStatus } from 'wasm-outbox'
import { useOutboxStatus } from 'wasm-outbox/react'
import { outbox } from '../data/db.ts'

const OBSTACLES: Record<Blocked, string> = {
  offline: 'Offline',
  unreachable: 'No answer',
  unauthorized: 'Sign in',
  storage: 'Cannot save',
  'other-user': 'Paused',
}

function describe({ ready, blocked, unsaved, pending, inFlight, failed }: OutboxStatus): string {
  const unsent = unsaved + pending + inFlight
  const parts = [blocked && OBSTACLES[blocked], unsent && `${unsent} to send`].filter(Boolean)
  if (parts.length) return parts.join(' · ')
  if (failed) return 'Needs you'
  return ready ? 'All sent' : 'Starting'
}

export function Status(): ReactNode {
  const status = useOutboxStatus(outbox)
  // What needs the user is at the top of the page.
  return (
    <a href="#top">
      <output data-stuck={!!status.blocked || status.failed > 0}>{describe(status)}</output>
    </a>
  )
}
