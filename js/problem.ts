import type { Problem } from './protocol.js'

export function parseLoosely(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return text || undefined
  }
}

export function problemOf(thrown: unknown): Problem {
  const { name = 'Error', message = `${thrown}`, status, body, retryAfter, headers } = Object(thrown)
  const isNetwork = name === 'TimeoutError' || (name === 'TypeError' && /fetch|Load failed/.test(message))
  const wait = retryAfter ?? 1000 * headers?.get('retry-after')
  const excerpt = JSON.stringify(body)
  return { name, message, status, body, excerpt, retryAfter: wait, kind: isNetwork ? 'unreachable' : undefined }
}

/** ky and a thrown Response leave the body unread, and Go needs it to tell a busy 409 from a refusal. */
export async function withBody(thrown: unknown, depth = 0): Promise<unknown> {
  const error: Partial<Error> & { response?: unknown } = Object(thrown)
  const { name, message, cause, response = thrown } = error
  if (response instanceof Response && !response.bodyUsed) {
    const { status, headers, redirected } = response
    const body = parseLoosely(await response.text().catch(() => ''))
    return { name, message, cause, status, headers, redirected, body }
  }
  const inner = cause && depth < 8 ? await withBody(cause, depth + 1) : cause
  return inner === cause ? (thrown ?? `${thrown}`) : { ...error, name, message, cause: inner }
}
