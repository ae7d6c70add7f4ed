import type { ReactNode } from 'react'
import type { WriteState } from 'wasm-outbox'
import { useWriteState, type Wrapped } from 'wasm-outbox/react'

const WORDS: Record<WriteState, string> = {
  saving: 'Saving',
  saved: 'Saved here',
  sending: 'Sending',
  failed: 'Needs you',
  synced: 'Synced',
}

export function Badge({ collection, id }: { collection: Wrapped<string>; id: string }): ReactNode {
  const state = useWriteState(collection, id)
  return (
    <span className="badge" data-state={state}>
      {WORDS[state]}
    </span>
  )
}
