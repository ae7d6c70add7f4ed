// Keeps this tab's Outbox and screen in step with the session.
import { outbox, queryClient } from './db.ts'
import { announceSession, endSession, loadSession, onSessionAnnounced, type Session, startSession } from './session.ts'

export async function signIn(email: string, password: string): Promise<void> {
  await startSession(email, password)
  announceSession()
}

/** The rows leave this device. Unsent changes stay, and go when their user is back. */
export async function signOut(): Promise<void> {
  await endSession()
  await outbox.reset({ keepUnsent: true })
  announceSession()
}

export function followSession(show: (session: Session | undefined) => void): void {
  loadSession().then(show)
  onSessionAnnounced(async () => {
    const session = await loadSession()
    await outbox.setUser(session?.user ?? null)
    show(session)
    if (!session?.token) return
    // What waited for a token need not sit out its back-off.
    await Promise.allSettled([queryClient.invalidateQueries(), outbox.flush()])
  })
}
