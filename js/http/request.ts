// `flight.request`: fetch for JSON APIs.
import { invalid } from '../errors.js'
import { asJson } from '../tanstack/fields.js'
import type { FlightRequest, RequestOptions } from '../types.js'
import { parseLoosely } from './body.js'
import type { Traffic } from './traffic.js'

function isRaw(body: unknown): body is BodyInit {
  return ArrayBuffer.isView(body) || [Blob, FormData, URLSearchParams, ArrayBuffer].some((type) => body instanceof type)
}

/** JSON.stringify would drop a removed field, throw on a BigInt, and send a Map or a Blob as {}. */
function toJson(body: unknown, removed: string[]): string {
  return JSON.stringify(body, (name, value) => {
    if (value === undefined) return removed.includes(name) ? null : value
    if (typeof value === 'bigint') return `${value}`
    if (value instanceof Blob) throw invalid(`The field ${name} is a Blob, which JSON cannot carry. Send FormData.`)
    return asJson(value)
  })
}

async function read(response: Response): Promise<unknown> {
  return parseLoosely(await response.text())
}

/** removed names the fields that this Flight's updates have removed. */
export function createRequest(traffic: Traffic, removed: string[]): FlightRequest {
  return async <Reply>(verb: string, url: string | URL, data?: unknown, options: RequestOptions = {}) => {
    const headers = new Headers(options.headers)
    const isJson = data !== undefined && !isRaw(data)
    const content = isJson ? toJson(data, removed) : ((data as BodyInit | undefined) ?? options.body)
    if (isJson && !headers.has('Content-Type')) headers.set('Content-Type', 'application/json')
    if (!headers.has('Accept')) headers.set('Accept', 'application/json')
    const init = { ...options, method: verb.toUpperCase(), headers, body: content }
    const outgoing = { input: url, init, content, timeout: options.timeout, isWatched: false, read }
    const { body, failure, isGone } = await traffic.send(outgoing)
    if (failure && !isGone) throw failure
    return (isGone || body === '' ? undefined : body) as Reply
  }
}
