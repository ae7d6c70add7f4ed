// Sessions and reads. Writes go through the Outbox, by handlers.ts.
import { OutboxUnreachable } from 'wasm-outbox'
import { settings } from './settings.js'

const TIMEOUT = 10_000

let opening: { user: string; done: Promise<unknown> } | undefined

async function call(path: string, init: RequestInit): Promise<Response> {
  if (settings().offline) throw new OutboxUnreachable('The Offline switch is on.')
  const response = await fetch(path, { ...init, signal: AbortSignal.timeout(TIMEOUT) })
  const { ok, status } = response
  // The status tells the Outbox an outage from a refusal.
  if (!ok) throw Object.assign(new Error(`${path} answered ${status}.`), { status })
  return response
}

/** Makes the server's session that of the current user. The sample has no passwords. */
export async function openSession(): Promise<void> {
  const { user } = settings()
  if (user && opening?.user !== user) {
    opening = { user, done: call('/api/session', { method: 'PUT', body: JSON.stringify({ user }) }) }
    opening.done.catch(forgetSession)
  }
  if (user) await opening?.done
  // The reply to a sign-in may bring its cookie after a logout.
  if (!settings().user) endSession()
}

export function forgetSession(): void {
  opening = undefined
}

/** The cookie is all there is to a session, so this needs no server. */
export function endSession(): void {
  forgetSession()
  // biome-ignore lint/suspicious/noDocumentCookie: cookieStore sees only the cookies of the page's own path
  document.cookie = 'sample-user=; Path=/api; Max-Age=0'
}

export async function listRows<Row>(path: string, user: string | null): Promise<Row[]> {
  if (!user) return []
  if (user !== settings().user) throw new OutboxUnreachable('Another user has signed in.')
  try {
    await openSession()
    const response = await call(path, { headers: { 'Outbox-User': encodeURIComponent(user) } })
    return await response.json()
  } catch (error) {
    // The session may be what failed, so the next read opens it again.
    forgetSession()
    throw error
  }
}
