import type { Transaction } from '@tanstack/db'
import { useState } from 'react'
import { outbox } from './db.ts'

interface Saving {
  /** Makes a write, and follows it until it is in the store. */
  save(write: () => Transaction): void
  isSaving(key: string): boolean
  /** Why the last write could not be stored. A refusal by the server is in outbox.entries instead. */
  problem: string | undefined
}

export function useSaving(): Saving {
  const [unsaved, setUnsaved] = useState<Transaction[]>([])
  const [problem, setProblem] = useState<string>()
  return {
    problem,
    isSaving: (key) => unsaved.some((tx) => tx.mutations.some((mutation) => mutation.key === key)),
    save(write) {
      const tx = write()
      setProblem(undefined)
      setUnsaved((all) => [...all, tx])
      outbox
        .saved(tx)
        .catch((error: Error) => setProblem(error.message))
        .finally(() => setUnsaved((all) => all.filter((other) => other !== tx)))
    },
  }
}
