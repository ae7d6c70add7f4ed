import { OutboxUnreachable } from './errors.js'
import type { Message } from './protocol.js'
import { storable } from './values.js'

// The shapes in which fetch wrappers, axios and ky report a failure.
interface Thrown {
  name?: unknown
  message?: unknown
  code?: unknown
  status?: unknown
  statusCode?: unknown
  body?: unknown
  data?: unknown
  retryAfter?: unknown
  headers?: { get?(name: string): unknown }
  response?: Thrown
  redirected?: boolean
  request?: { responseURL?: string }
  config?: { url?: string }
  cause?: unknown
}

function headerOf({ headers, response }: Thrown, name: string): string {
  return `${(response?.headers ?? headers)?.get?.(name) ?? ''}`
}

/** Retry-After is a number of seconds or a date. */
function retryAfter(error: Thrown): number {
  const { retryAfter } = error
  const header = headerOf(error, 'retry-after')
  const delay =
    typeof retryAfter === 'number'
      ? retryAfter
      : /^\d+$/.test(header)
        ? +header * 1000
        : Date.parse(header) - Date.now()
  return delay > 0 ? Math.ceil(Math.min(delay, 2 ** 31)) : 0
}

function excerpt(body: unknown): string | undefined {
  try {
    return JSON.stringify(body)
  } catch {
    return undefined
  }
}

function describe(thrown: unknown): Thrown {
  return typeof thrown === 'object' && thrown !== null ? thrown : { message: String(thrown) }
}

export function isPage(contentType: unknown, body: unknown): boolean {
  const start = /html/i.test(`${contentType}`) ? /^\s*</ : /^\s*<(!doctype html|html|head|meta|script|body)/i
  return typeof body === 'string' && start.test(body)
}

/** axios tells only the address that answered. */
function wasRedirected({ redirected, request, config }: Thrown): boolean {
  return redirected ?? request?.responseURL?.includes(config?.url ?? '') === false
}

/** Describes an error and its causes, for Go to judge. */
export function putProblem(message: Message, thrown: unknown): Message {
  let next = thrown
  for (let depth = 0; depth < 8 && (depth === 0 || next); depth++) {
    const error = describe(next)
    const status = Number(error.status ?? error.response?.status ?? error.statusCode)
    const body = storable(error.response?.data ?? error.body ?? error.data)
    // A redirect keeps PATCH and DELETE, and a sign-in page's 404 or 405 is not the server's refusal.
    if (wasRedirected(error) && isPage(headerOf(error, 'content-type'), body)) {
      return putProblem(message, new OutboxUnreachable('The request was redirected to a web page.'))
    }
    const text = (field: unknown): string | undefined => (typeof field === 'string' ? field : undefined)
    message
      .put(true)
      .prose(text(error.name) ?? 'Error')
      .prose(text(error.message) ?? (status ? `HTTP ${status}` : excerpt(error)))
      .prose(text(error.code))
      .put(Number.isInteger(status) && status >= 100 && status < 600 ? status : 0, retryAfter(error))
      .value(body)
      .prose(`${headerOf(error, 'link')} ${excerpt(body) ?? ''}`)
    next = error.cause
  }
  return message.put(false)
}

/** ky and a thrown Response leave the body unread, and Go needs it to tell a busy 409 from a refusal. */
export async function withBody(thrown: unknown, depth = 0): Promise<unknown> {
  const error = describe(thrown)
  const response = thrown instanceof Response ? thrown : error.response
  const { name, message, cause } = error
  if (!(response instanceof Response) || response.bodyUsed) {
    const inner = cause && depth < 8 ? await withBody(cause, depth + 1) : cause
    return inner === cause ? thrown : { ...error, name, message, cause: inner }
  }
  const { status, headers, redirected } = response
  return {
    name,
    message,
    cause,
    status,
    headers,
    redirected,
    body: parseLoosely(await response.text().catch(() => '')),
  }
}

export function parseLoosely(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return text || undefined
  }
}
