// Reads a failure, with all the errors inside it, into the one shape that Go judges.
import type { Problem } from '../engine/protocol.js'
import { isPlain } from '../values.js'
import {
  describeAnswer,
  graphqlErrors,
  header,
  isHtml,
  isPage,
  isSuccess,
  type Loose,
  peek,
  received,
  WEB_PAGE,
} from './body.js'
import { type Evidence, NO_ENDPOINT, readFailure } from './clients.js'

export interface Failed {
  /** The very object that was thrown or returned. */
  failure: unknown
  problem: Problem
}

/** One of the errors and results that make up a failure. */
interface Layer extends Evidence {
  name?: string
  message?: string
  retryAfter?: number
  /** Its body is only the failure itself, which the app may have made. */
  isOwnBody?: boolean
}

const LAYER_LIMIT = 32

function text(value: unknown): string | undefined {
  return typeof value === 'string' && value ? value : undefined
}

function asJson(value: unknown): string {
  try {
    return JSON.stringify(value) ?? ''
  } catch {
    return ''
  }
}

async function readLayer(value: unknown): Promise<Layer> {
  const fields: Loose = typeof value === 'object' && value !== null ? value : new Error(String(value))
  try {
    const evidence = readFailure(fields)
    const body = evidence.body ?? (evidence.unread && (await peek(evidence.unread).catch(() => undefined)))
    const message = text(fields.message)
    const name = message || fields instanceof Error ? text(fields.name) : undefined
    const isOwnBody = body === fields && !received.has(fields)
    return { ...evidence, body, name, message, isOwnBody, retryAfter: Number(fields.retryAfter) }
  } catch {
    // It only resembles a client's error, or has a getter that throws.
    return {}
  }
}

/** Lists a failure's layers from the outside in. */
async function readLayers(failure: unknown, seen = new Set<unknown>()): Promise<Layer[]> {
  if (seen.has(failure) || seen.size >= LAYER_LIMIT) return []
  seen.add(failure)
  const layer = await readLayer(failure)
  const layers = [layer]
  for (const inner of [...(layer.inner ?? []), ...graphqlErrors(layer.body)]) {
    if (inner && inner !== true) layers.push(...(await readLayers(inner, seen)))
  }
  return layers
}

function isFailing(status: number | undefined): status is number {
  return status !== undefined && status >= 300 && status < 600
}

/** Ranks failures that came together. One that may pass comes first, so that the write is kept. */
function rank({ kind, status = 0 }: Pick<Problem, 'kind' | 'status'>): number {
  if (kind === 'unauthorized' || (!kind && status === 401)) return 3
  if (kind) return kind === 'unreachable' ? 2 : 0
  return status >= 500 || [408, 425, 429].includes(status) ? 2 : 0
}

/** Picks the one to go by, of several failures of one write. */
export function foremost<T extends { problem: Pick<Problem, 'kind' | 'status'> }>(failures: T[]): T | undefined {
  return [...failures].sort((a, b) => rank(b.problem) - rank(a.problem))[0]
}

/** The HTTP status goes before a code's, but GraphQL servers report an expired session under any status. */
function statusOf(layers: Layer[], answered: number | undefined): number | undefined {
  const codes = layers.filter(({ meant }) => isFailing(meant)).map(({ meant }) => ({ problem: { status: meant } }))
  const meant = foremost(codes)?.problem.status
  return meant === 401 ? meant : (answered ?? meant)
}

/** A sign-in page answers a redirected PATCH or DELETE with 404 or 405, which is not the server's refusal. */
function showsPage({ status, redirected, body, headers }: Layer): boolean {
  if (!redirected && !isSuccess(status)) return false
  return body === undefined ? isHtml(headers) : isPage(body, headers)
}

/** The error's own milliseconds, or a Retry-After of seconds or a date. */
function retryAfterOf({ retryAfter, headers }: Layer): number {
  const field = header(headers, 'retry-after').trim()
  if (retryAfter || !field) return retryAfter || 0
  // The obsolete asctime form names no zone, and is in UTC too.
  const date = field.replace(/( GMT)?$/, ' GMT')
  const wait = /^\d+$/.test(field) ? Number(field) * 1000 : Date.parse(date) - Date.now()
  // That the header is there says that the trouble will pass.
  return Math.max(wait || 0, 1)
}

function first<T>(layers: Layer[], read: (layer: Layer) => T | undefined): T | undefined {
  return layers.map(read).find((value) => value !== undefined)
}

/** A failure as a Problem, and whether the server itself says that the row is not there. */
export interface Examined {
  problem: Problem
  notFound: boolean
  /** A protocol's own code says that something was not found. RPC and GraphQL delete by POST. */
  hasCode: boolean
}

/** Whether a failure says that something is not there, whoever says so and of whatever. */
export function isMissing({ status, kind }: Problem): boolean {
  return !kind && (status === 404 || status === 410)
}

/** A proxy answers 404 too, with text or a page, while the backend restarts. */
function isNotFound(problem: Problem, isFromServer: boolean): boolean {
  const { status, message, excerpt } = problem
  return isMissing(problem) && (status === 410 || (isFromServer && !NO_ENDPOINT.test(`${message} ${excerpt}`)))
}

/** A GraphQL request with several mutations may fail in only some. */
function isPartlyApplied(body: unknown): boolean {
  const data = graphqlErrors(body).length ? (body as Loose).data : undefined
  return Object.values(data ?? {}).some((field) => field !== null)
}

/** Later failures only add what the first does not show. */
export async function examine(...failures: unknown[]): Promise<Examined> {
  const layers = (await Promise.all(failures.map((failure) => readLayers(failure)))).flat()
  const at = layers.findIndex(({ status }) => isFailing(status))
  const answered = layers[at]?.status
  const status = statusOf(layers, answered)
  // What lies inside the server's answer is about something else, unless it is that answer again.
  const answers = answered ? layers.filter((layer) => layer.status === answered) : layers
  const outside = layers.slice(0, at + 1)
  const body = first(answers, (layer) => layer.body) ?? first(outside, (layer) => layer.body)
  const headers = first(answers, (layer) => layer.headers)
  const metPage = answers.some((layer) => showsPage(layer) || (layer.garbled && !answered))
  const isUnreachable = metPage || [...outside, ...answers].some((layer) => layer.unreachable)
  const said = metPage ? WEB_PAGE : first(layers, (layer) => layer.message)
  const problem: Problem = {
    name: first(layers, (layer) => layer.name) ?? (status ? 'HTTPError' : 'Error'),
    message: said ?? (status ? describeAnswer(status, body) : asJson(failures[0])),
    status,
    kind: isUnreachable && status !== 401 ? 'unreachable' : undefined,
    retryAfter: Math.max(...layers.map(retryAfterOf)),
    body: body === '' ? undefined : body,
    excerpt: `${header(headers, 'link')} ${asJson(body)}`,
    partial: isPartlyApplied(body),
  }
  const isParsed =
    (isPlain(body) || Array.isArray(body)) && !layers.some((layer) => layer.isOwnBody && layer.body === body)
  const isJson = isParsed || /json/.test(header(headers, 'content-type'))
  const hasCode = layers.some(({ meant }) => meant === 404)
  const mayBeDelete = hasCode || /^delete$/i.test(first(outside, (layer) => text(layer.method)) ?? 'delete')
  return { problem, hasCode, notFound: mayBeDelete && isNotFound(problem, !answered || isJson || body === '') }
}
