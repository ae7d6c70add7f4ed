import { invalid, OutboxUnreachable } from './errors.js'
import { parseLoosely } from './problem.js'
import type { Flight, FlightRequest, RequestOptions } from './types.js'

const TIMEOUT = 30_000
/** A large body gets more time: as long as 20 KB a second would take. */
const BYTES_PER_MILLISECOND = 20

function isRaw(body: unknown): body is BodyInit {
  return ArrayBuffer.isView(body) || [Blob, FormData, URLSearchParams, ArrayBuffer].some((type) => body instanceof type)
}

function sizeOf(body: unknown): number {
  if (body instanceof FormData) return [...body.values()].reduce((size, part) => size + sizeOf(part), 0)
  const sized = body as { size?: number; byteLength?: number; length?: number } | undefined
  return sized?.size ?? sized?.byteLength ?? sized?.length ?? 0
}

/** JSON.stringify would drop a removed field, throw on a BigInt, and send a Map or a Blob as {}. */
function toJson(body: unknown, removed: string[]): string {
  return JSON.stringify(body, (name, value) => {
    if (value === undefined) return removed.includes(name) ? null : value
    if (typeof value === 'bigint') return `${value}`
    if (value instanceof Map) return Object.fromEntries(value)
    if (value instanceof Set || ArrayBuffer.isView(value)) return Array.from(value as Set<unknown>)
    if (value instanceof ArrayBuffer) return Array.from(new Uint8Array(value))
    if (value instanceof Blob) throw invalid(`The field ${name} is a Blob, which JSON cannot carry. Send FormData.`)
    return value
  })
}

/** Throws if a successful reply is a web page: a captive portal, or a sign-in page after a redirect. */
export function refusePage(contentType: unknown, body: unknown): void {
  const start = /html/i.test(`${contentType}`) ? /^\s*</ : /^\s*<(!doctype html|html|head|meta|script|body)/i
  if (typeof body === 'string' && start.test(body)) {
    throw new OutboxUnreachable('The reply was a web page, such as a captive portal.')
  }
}

/** Returns a reply's parsed body, or throws with its `status` and `body`. */
export async function readReply(response: Response, isDelete: boolean): Promise<unknown> {
  const { status, headers } = response
  const text = response.bodyUsed ? '' : await response.text()
  const body = parseLoosely(text)
  // A redirect keeps PATCH and DELETE, which a sign-in page answers with 404 or 405.
  if (response.redirected) refusePage(headers.get('content-type'), body)
  if (isDelete && (status === 404 || status === 410)) return undefined
  if (!response.ok) {
    if (!status) throw new OutboxUnreachable('The reply was opaque.')
    const said = (body as { message?: unknown; error?: unknown; detail?: unknown } | null) ?? {}
    const reason = [said.message, said.error, said.detail].find((part) => typeof part === 'string')
    const message = `The server answered ${status}${reason ? `: ${reason}` : ''}`
    throw Object.assign(new Error(message), { name: 'HTTPError', status, body, headers })
  }
  refusePage(headers.get('content-type'), body)
  return body
}

/** removed names the fields that this Flight's updates have removed. */
export function createRequest({ id, user, signal }: Omit<Flight, 'request'>, removed: string[]): FlightRequest {
  const sent: [target: string, body: unknown][] = []
  return async <Reply>(verb: string, url: string | URL, data?: unknown, init: RequestOptions = {}): Promise<Reply> => {
    const method = verb.toUpperCase()
    const headers = new Headers(init.headers)
    const provide = (name: string, value: string): void => {
      if (!headers.has(name)) headers.set(name, value)
    }
    const body = data === undefined ? init.body : isRaw(data) ? data : toJson(data, removed)
    if (data !== undefined && !isRaw(data)) provide('Content-Type', 'application/json')
    provide('Accept', 'application/json')
    if (method !== 'GET' && method !== 'HEAD') {
      // A handler's second write needs its own key, or the server would replay the first.
      const target = `${method} ${url}`
      let number = sent.findIndex((earlier) => earlier[0] === target && earlier[1] === body)
      if (number < 0) number = sent.push([target, body]) - 1
      // The header is a Structured Fields string, so it is quoted.
      provide('Idempotency-Key', `"${id}${number ? `.${number}` : ''}"`)
    }
    if (user !== null) provide('Outbox-User', encodeURIComponent(user.toWellFormed()))
    const timeout = AbortSignal.timeout(Math.ceil(init.timeout ?? TIMEOUT + sizeOf(body) / BYTES_PER_MILLISECOND))
    const signals = AbortSignal.any([signal, timeout, init.signal ?? signal])
    const response = await fetch(url, { ...init, method, headers, body, signal: signals })
    return (await readReply(response, method === 'DELETE')) as Reply
  }
}
