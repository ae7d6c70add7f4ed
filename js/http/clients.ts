// All that is known of particular HTTP clients and browsers. test/clients runs it against the real ones.
import { isPlain } from '../values.js'
import { type Loose, parseLoosely } from './body.js'

/** What one error or result shows by itself. */
export interface Evidence {
  /** The HTTP status. */
  status?: number
  /** The status that the client's own code stands for. */
  meant?: number
  /** The request's method. */
  method?: string
  headers?: Loose
  /** `''` if it was empty, and `undefined` if the client did not keep it. */
  body?: unknown
  redirected?: boolean
  /** A response whose body may still be there to read. */
  unread?: Response
  /** No answer came. */
  unreachable?: boolean
  /** The client met a web page, and does not say with which status. */
  garbled?: boolean
  /** The result's `id` is the request's, whichever row's key it may equal. */
  hasRequestId?: boolean
  /** The failure in a result. */
  error?: unknown
  /** The errors and results inside it, which may show more. */
  inner?: unknown[]
}

interface Shape {
  is(value: Loose): boolean
  read(value: Loose): Evidence
}

const has = (value: Loose, ...names: string[]): boolean => names.every((name) => name in value)

/** XMLHttpRequest tells only the address that answered. */
function wasRedirected(xhr: Loose | undefined, url: string | undefined): boolean {
  return !!xhr?.responseURL && !xhr.responseURL.includes(url ?? '')
}

function fromResponse(response: Response): Evidence {
  const { status, headers, redirected } = response
  // ofetch and Hono leave the body that they read in `_data`. Status 0 is an opaque reply.
  return { status, headers, redirected, body: (response as Loose)._data, unread: response, unreachable: !status }
}

/** Supabase's client turns a body that is not JSON into an error with only a message. */
function supabaseBody({ data, error }: Loose): unknown {
  if (!error) return data
  return Object.keys(error).join() === 'message' ? error.message : error
}

/** What clients resolve with: the reply, and more around it. */
export const RESULTS: Record<string, Shape> = {
  'fetch, ky, Hono, wretch, ofetch.raw': {
    is: (value) => value instanceof Response,
    read: (response) => fromResponse(response as Response),
  },
  axios: {
    is: (value) => has(value, 'config', 'data', 'statusText'),
    read: ({ status, headers, data, request, config }) => ({
      status,
      headers,
      body: data,
      method: config?.method,
      redirected: wasRedirected(request, config?.url),
    }),
  },
  superagent: {
    is: (value) => has(value, 'req', 'statusType', 'text'),
    read: ({ status, headers, body, text, xhr, req }) => ({
      status,
      headers,
      body: body ?? text,
      redirected: wasRedirected(xhr, req?.url),
    }),
  },
  'openapi-fetch': {
    is: (value) => isPlain(value) && value.response instanceof Response && ('data' in value || 'error' in value),
    read: ({ response, data, error }) => ({
      ...fromResponse(response),
      body: data ?? error ?? '',
      // Supabase's Edge Functions resolve with the same three fields.
      error: error instanceof Error ? error : undefined,
    }),
  },
  'supabase-js': {
    is: (value) => has(value, 'count', 'data', 'error', 'status', 'statusText'),
    read: (result) => ({ status: result.status, body: supabaseBody(result), error: result.error }),
  },
  urql: {
    is: (value) => has(value, 'operation', 'hasNext', 'stale'),
    read: ({ data, error }) => ({ body: data, error }),
  },
  'graphql-request': {
    is: (value) => isPlain(value) && value.headers instanceof Headers && typeof value.body === 'string',
    read: ({ status, headers, body }) => ({ status, headers, body: parseLoosely(body) }),
  },
  'JSON-RPC': {
    is: (value) => value.jsonrpc === '2.0',
    read: ({ result, error }) => ({ body: error ?? result, error, hasRequestId: true }),
  },
}

/** wretch's chain has sent its request, and tells how that ended only when it is asked. */
export function finished(value: unknown): unknown {
  const chain: Loose = Object(value)
  return '_fetchReq' in chain ? chain.res() : value
}

/** PostgREST's own codes and PostgreSQL's, by how they start. The first that fits counts. */
const POSTGREST_CODES: [RegExp, number][] = [
  [/^(PGRST00|08|53|57P)/, 503],
  [/^PGRST30[1-3]/, 401],
  [/^(PGRST20[25]|42883|42P01)/, 404],
  [/^(2350[35])/, 409],
  [/^(42501|0L|0P|28)/, 403],
  [/^(PGRST[12]|2[0-3]|42|44|P0001)/, 400],
  [/^(PGRST[3X]|09|25|2D|3[89B]|40|5[4578]|F0|HV|P0|XX)/, 500],
]

function postgrestStatus(code: string): number | undefined {
  // A function chooses its own status by raising PT and the number.
  if (/^PT\d{3}$/.test(code)) return Number(code.slice(2))
  return POSTGREST_CODES.find(([start]) => start.test(code))?.[1]
}

/** `extensions.code`, as Apollo Server, GraphQL Yoga, Hasura and Shopify set it. */
const GRAPHQL_CODES: Record<string, number> = {
  BAD_REQUEST: 400,
  BAD_USER_INPUT: 400,
  GRAPHQL_PARSE_FAILED: 400,
  GRAPHQL_VALIDATION_FAILED: 400,
  OPERATION_RESOLUTION_FAILURE: 400,
  'validation-failed': 400,
  UNAUTHENTICATED: 401,
  UNAUTHORIZED: 401,
  'invalid-jwt': 401,
  FORBIDDEN: 403,
  'permission-error': 403,
  NOT_FOUND: 404,
  CONFLICT: 409,
  'constraint-violation': 409,
  RATE_LIMITED: 429,
  THROTTLED: 429,
  TOO_MANY_REQUESTS: 429,
  INTERNAL_SERVER_ERROR: 500,
  BAD_GATEWAY: 502,
  SERVICE_UNAVAILABLE: 503,
  UNAVAILABLE: 503,
  GATEWAY_TIMEOUT: 504,
}

/** The codes of gRPC, with the statuses that the Connect protocol gives them. */
const CONNECT_CODES: Record<number, number> = {
  2: 500, // unknown
  3: 400, // invalid argument
  4: 504, // deadline exceeded
  5: 404, // not found
  6: 409, // already exists
  7: 403, // permission denied
  8: 429, // resource exhausted
  9: 400, // failed precondition
  10: 409, // aborted
  11: 400, // out of range
  12: 501, // unimplemented
  13: 500, // internal
  14: 503, // unavailable
  15: 500, // data loss
  16: 401, // unauthenticated
}
const CONNECT_CANCELED = 1

function readConnect({ code, rawMessage, isWireError, metadata }: Loose): Evidence {
  const meant = CONNECT_CODES[code]
  // The client also calls its own faults unknown or internal, such as a message that it cannot encode.
  const isOwnFault = meant === 500 && isWireError === false
  return {
    // A reply that is not of the protocol, such as a gateway's, leaves its status in the message.
    status: Number(/^HTTP (\d{3})$/.exec(rawMessage)?.[1]),
    meant: isOwnFault ? undefined : meant,
    headers: metadata,
    unreachable: code === CONNECT_CANCELED,
    garbled: /^unsupported content type text\/html/.test(rawMessage),
  }
}

/** What clients throw, where it differs from `readAnyError`. */
export const ERRORS: Record<string, Shape> = {
  'request, ky 2': {
    is: (error) => error.name === 'HTTPError' && ('body' in error || 'data' in error),
    read: ({ status, response, body, data }) => ({ status: status ?? response?.status, body: body ?? data ?? '' }),
  },
  'wretch 2': {
    is: (error) => error.response instanceof Response && typeof error.text === 'string',
    read: ({ text }) => ({ body: parseLoosely(text) }),
  },
  superagent: {
    is: (error) => error.crossDomain === true || 'rawResponse' in error,
    read: ({ crossDomain, rawResponse }) => ({ unreachable: crossDomain, body: rawResponse }),
  },
  Hono: {
    is: (error) => error.name === 'DetailedError',
    read: ({ detail }) => ({ body: detail?.data }),
  },
  'supabase-js, database': {
    is: (error) => has(error, 'details', 'hint') && typeof error.code === 'string',
    read: ({ code, message, details, hint }) => ({
      meant: postgrestStatus(code),
      body: code ? { code, message, details, hint } : undefined,
    }),
  },
  'supabase-js, functions and storage': {
    is: (error) => /^(Functions|Storage)\w*Error$/.test(error.name),
    read: ({ context, originalError }) => ({ inner: [context, originalError] }),
  },
  PocketBase: {
    is: (error) => has(error, 'isAbort', 'originalError'),
    // A body that is not JSON becomes {}, in `originalError` too.
    read: ({ status, isAbort, response, originalError }) => ({
      unreachable: isAbort,
      body: Object.keys(response ?? {}).length ? response : undefined,
      inner: status ? [] : [originalError],
    }),
  },
  tRPC: {
    is: (error) => error.name === 'TRPCClientError',
    read: ({ data, shape, meta, cause }) => ({
      status: data?.httpStatus,
      meant: data?.httpStatus,
      body: shape,
      inner: [meta?.response, cause],
    }),
  },
  'Apollo, HTTP errors': {
    is: (error) => typeof error.bodyText === 'string',
    read: ({ bodyText }) => ({ body: parseLoosely(bodyText) }),
  },
  'Apollo, GraphQL errors': {
    is: (error) => error.name === 'CombinedGraphQLErrors',
    read: ({ data, errors }) => ({ body: { data, errors }, inner: [] }),
  },
  'urql, Apollo 3': {
    is: (error) => Array.isArray(error.graphQLErrors),
    read: ({ graphQLErrors, networkError, response }) => ({
      body: graphQLErrors.length ? JSON.parse(JSON.stringify({ errors: graphQLErrors })) : undefined,
      inner: [response, networkError],
    }),
  },
  'one error of a GraphQL reply': {
    is: (error) => isPlain(error.extensions) && typeof error.message === 'string',
    read: ({ extensions: { code, http, status } }) => ({ meant: GRAPHQL_CODES[code] ?? http?.status ?? status }),
  },
  Connect: {
    is: (error) => error.name === 'ConnectError',
    read: readConnect,
  },
}

const NETWORK_NAMES = ['OutboxUnreachable', 'TimeoutError', 'AbortError', 'NetworkError']
/** Those of axios, superagent and Node. */
const NETWORK_CODES = /^(ERR_NETWORK|ERR_CANCELED|ABORTED|ECONN(ABORTED|REFUSED|RESET)|ETIMEDOUT|ENOTFOUND)$/

/** fetch's TypeErrors differ from a bug's only in how they start. */
const NETWORK_WORDING = [
  // Chromium
  'failed to fetch',
  'network error',
  // Firefox
  'networkerror',
  'error in input stream',
  'error in body stream',
  'content-length header of network response',
  // Safari
  'load failed',
  'the network connection was lost',
  'the internet connection appears',
  'the request timed out',
  'cancelled',
  // Node and React Native
  'fetch failed',
  'terminated',
  'network request failed',
]

/** What parsing a web page as JSON throws in Chromium, Firefox and Safari. */
const PAGE_AS_JSON = /token '?<|unexpected character at line 1 column 1|did not match the expected pattern/i
/** Supabase and urql make the page their message, and graphql-request quotes it. */
const PAGE_AS_MESSAGE = /^(Invalid execution result:[^<]*)?\s*<(!doctype html|!--|html|head|meta|script|body)/i

/** A 404 about the endpoint, which says nothing of the row: tRPC, PostgREST, Fastify, NestJS and Kong. */
export const NO_ENDPOINT: RegExp =
  /no procedure found|-procedure on path|"(PGRST20[25]|42883|42P01)"|route \w+:\S+ not found|cannot (delete|post) \/|no route matched/i

function readWording(error: Loose): Evidence {
  // Supabase keeps only "name: message" of what fetch threw.
  const [, name = error.name, message = `${error.message}`] = /^(\w+Error): (.*)/.exec(error.message) ?? []
  const isFetchError = name === 'TypeError' && NETWORK_WORDING.some((start) => message.toLowerCase().startsWith(start))
  return {
    unreachable: isFetchError || NETWORK_NAMES.includes(name) || NETWORK_CODES.test(error.code),
    garbled: (name === 'SyntaxError' && PAGE_AS_JSON.test(message)) || PAGE_AS_MESSAGE.test(message),
  }
}

/** A failure may be the server's own JSON, which the app or its client has passed on. */
function isBody(failure: Loose): boolean {
  if (!isPlain(failure) || failure.response || failure.body || failure.error instanceof Error) return false
  return !failure.data || 'error' in failure || 'errors' in failure
}

/** The places that axios, ky 1, ofetch, wretch 3 and most apps' own errors agree on. */
function readAnyError(error: Loose): Evidence {
  return {
    ...readWording(error),
    status: Number(error.status) || Number(error.statusCode),
    method: (error.config ?? error.options)?.method,
    headers: error.headers,
    body: isBody(error) ? error : (error.body ?? error.data),
    redirected: error.redirected,
    inner: [error.response, error.cause, error.error, ...(Array.isArray(error.errors) ? error.errors : [])],
  }
}

function readShape(shapes: Record<string, Shape>, value: Loose): Evidence | undefined {
  return Object.values(shapes)
    .find((shape) => shape.is(value))
    ?.read(value)
}

/** Reads a client's result. Anything else, a bare body too, gives nothing. */
export function readResult(value: unknown): Evidence | undefined {
  return typeof value === 'object' && value !== null ? readShape(RESULTS, value) : undefined
}

/** Reads anything that was thrown, or returned as a failure. */
export function readFailure(value: Loose): Evidence {
  const result = readResult(value)
  if (result) return { ...result, inner: [result.error] }
  return { ...readAnyError(value), ...readShape(ERRORS, value) }
}
