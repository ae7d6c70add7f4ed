// The session lives in IndexedDB, where every tab and the service worker can reach it.
import { del, get, set, update } from 'idb-keyval'
import { ClientResponseError, isTokenExpired } from 'pocketbase'
import { pb } from './pocketbase.ts'

/** One that has expired has no `token`. Its user keeps their rows, and can go on working. */
export type Session = { user: string; email: string; token?: string; renewedAt: number }

const KEY = 'session'
const MARGIN_SECONDS = 60
/** A token can also be revoked, or this device's clock be wrong. So none is trusted for longer than this. */
const TRUSTED_MILLISECONDS = 60_000

export function loadSession(): Promise<Session | undefined> {
  return get(KEY)
}

export async function startSession(email: string, password: string): Promise<void> {
  const { token, record } = await pb.send('/api/collections/users/auth-with-password', {
    method: 'POST',
    body: { identity: email, password },
  })
  await set(KEY, { user: record.id, email, token, renewedAt: Date.now() } satisfies Session)
}

export function endSession(): Promise<void> {
  return del(KEY)
}

/** Tells every tab, this one too. */
export function announceSession(): void {
  const channel = new BroadcastChannel(KEY)
  channel.postMessage(null)
  channel.close()
}

export function onSessionAnnounced(listener: () => void): void {
  new BroadcastChannel(KEY).onmessage = listener
}

/** Someone may have signed in or out while the old token was being renewed. */
function replaceToken(old: string, token: string | undefined): Promise<void> {
  return update<Session | undefined>(KEY, (session) =>
    session?.token === old ? { ...session, token, renewedAt: Date.now() } : session,
  )
}

async function renew(old: string): Promise<string> {
  try {
    const headers = { Authorization: old }
    const { token } = await pb.send('/api/collections/users/auth-refresh', { method: 'POST', headers })
    await replaceToken(old, token)
    return token
  } catch (error) {
    if (error instanceof ClientResponseError && error.status === 401) {
      await replaceToken(old, undefined)
      announceSession()
    }
    throw error
  }
}

/**
 * PocketBase takes an expired token for a guest: lists are empty, and a delete "finds nothing".
 * Only its refresh route answers 401, so a token in doubt goes there first. A 401 from here keeps writes waiting.
 */
export async function authorize({ user }: { user?: string | null } = {}): Promise<{ Authorization: string }> {
  const session = await loadSession()
  if (!session?.token || (user !== undefined && user !== session.user)) {
    throw Object.assign(new Error('Not signed in.'), { status: 401 })
  }
  const { token, renewedAt } = session
  const isInDoubt = isTokenExpired(token, MARGIN_SECONDS) || Math.abs(Date.now() - renewedAt) > TRUSTED_MILLISECONDS
  return { Authorization: isInDoubt ? await renew(token) : token }
}
