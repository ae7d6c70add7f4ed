import type { Transaction } from '@tanstack/db'
import { createContext, type ReactNode, use, useEffect, useState } from 'react'
import { outbox } from '../data/db.ts'

type Toast = { text: string; write?: Transaction }
type Save = (text: string, write: Transaction) => void

const SHOWN_MILLISECONDS = 10_000
const SaveContext = createContext<Save>(() => {})

/** Gives the way to tell the user of a write: that it is saved, with Undo while it waits, or why it is not. */
export function useSave(): Save {
  return use(SaveContext)
}

export function Toasts({ children }: { children: ReactNode }): ReactNode {
  const [toast, setToast] = useState<Toast>()

  useEffect(() => {
    if (!toast) return
    const hide = (): void => setToast((current) => (current === toast ? undefined : current))
    toast.write?.when('settled').then(hide, hide)
    const timer = setTimeout(hide, SHOWN_MILLISECONDS)
    return () => clearTimeout(timer)
  }, [toast])

  const save: Save = (text, write) => {
    setToast(undefined)
    outbox.saved(write).then(
      () => setToast({ text, write }),
      (error: Error) => setToast({ text: `Not saved. ${error.message}` }),
    )
  }

  async function undo(write: Transaction): Promise<void> {
    setToast(undefined)
    const isUndone = await outbox.undo(write)
    setToast({ text: isUndone ? 'Undone' : 'Too late to undo: it is on its way.' })
  }

  const write = toast?.write
  return (
    <SaveContext value={save}>
      {children}
      <aside className="toast" aria-live="polite">
        {toast?.text}
        {write && (
          <button type="button" onClick={() => undo(write)}>
            Undo
          </button>
        )}
      </aside>
    </SaveContext>
  )
}
