// The servers that the clients talk to, over the test backend's `todos`. tRPC's and GraphQL's are the real ones.
// Each is a function of a request and, if it is to fail in its protocol's own way, the status that it means.
import { initTRPC, TRPCError } from '@trpc/server'
import { fetchRequestHandler } from '@trpc/server/adapters/fetch'
import { buildSchema, GraphQLError, graphql } from 'graphql'

const REASONS = { 400: 'The text is too long', 401: 'The session has expired', 503: 'Back soon' }

function rest(server, { method, path, body }, status) {
  if (status) return { status, body: { message: REASONS[status] } }
  return server.apply(method, 'todos', path.split('/')[3], body)
}

function postgrest(server, { method, query, headers, body }, status) {
  const code = { 400: '23514', 401: 'PGRST301', 503: 'PGRST000' }[status]
  if (status) return { status, body: { code, message: REASONS[status], details: null, hint: null } }
  const reply = server.apply(method, 'todos', query.id?.replace('eq.', ''), body)
  // A filter that matches no row is no error.
  const rows = reply.status === 404 ? [] : [reply.body]
  return /representation/.test(headers.prefer) ? { body: rows } : { status: method === 'POST' ? 201 : 204 }
}

function pocketbase(server, { method, path, body }, status) {
  const reply = status
    ? { status, body: { message: REASONS[status] } }
    : server.apply(method, 'todos', path.split('/records/')[1], body)
  return reply.status >= 400 ? { ...reply, body: { status: reply.status, ...reply.body, data: {} } } : reply
}

/** The three mutations of the RPC protocols. Each gives a row, or throws what `errorOf` makes of a failure. */
function mutations(server, status, errorOf) {
  const apply = (method, key, fields) => {
    if (status) throw errorOf(status, REASONS[status])
    const reply = server.apply(method, 'todos', key, fields && { ...fields })
    if (reply.status >= 400) throw errorOf(reply.status, reply.body.message)
    return reply.body ?? true
  }
  return {
    add: ({ row }) => apply('POST', undefined, row),
    edit: ({ key, changes }) => apply('PATCH', key, changes),
    remove: ({ key }) => apply('DELETE', key),
  }
}

const t = initTRPC.create({ isDev: false })
const procedure = (name) => t.procedure.input((input) => input).mutation(({ ctx, input }) => ctx[name](input))
const router = t.router({ add: procedure('add'), edit: procedure('edit'), remove: procedure('remove') })

async function trpc(server, { method, path, query, headers, raw }, status) {
  const codes = { 400: 'BAD_REQUEST', 401: 'UNAUTHORIZED', 404: 'NOT_FOUND', 503: 'SERVICE_UNAVAILABLE' }
  const response = await fetchRequestHandler({
    endpoint: '/api/trpc',
    req: new Request(`${server.url}${path}?${new URLSearchParams(query)}`, { method, headers, body: raw }),
    router,
    createContext: () =>
      mutations(server, status, (failed, message) => new TRPCError({ code: codes[failed], message })),
  })
  return { status: response.status, body: await response.json() }
}

const schema = buildSchema(`
  input Fields { id: ID, text: String }
  type Todo { id: ID!, text: String }
  type Query { todos: [Todo] }
  type Mutation { add(row: Fields!): Todo, edit(key: ID!, changes: Fields!): Todo, remove(key: ID!): Boolean }
`)

/** Answers 200, whatever the errors. */
async function graphqlServer(server, { body }, status) {
  const codes = { 400: 'BAD_USER_INPUT', 401: 'UNAUTHENTICATED', 404: 'NOT_FOUND', 503: 'SERVICE_UNAVAILABLE' }
  const errorOf = (failed, message) => new GraphQLError(message, { extensions: { code: codes[failed] } })
  const rootValue = mutations(server, status, errorOf)
  return { body: await graphql({ schema, source: body.query, variableValues: body.variables, rootValue }) }
}

function connect(server, { path, body }, status) {
  const codes = { 400: 'invalid_argument', 401: 'unauthenticated', 404: 'not_found', 503: 'unavailable' }
  const errorOf = (failed, message) => ({ status: failed, body: { code: codes[failed], message } })
  const mutate = mutations(server, status, errorOf)[path.split('/').at(-1).toLowerCase()]
  try {
    return { body: { ...mutate({ row: body, key: body.id, changes: body }) } }
  } catch (reply) {
    return reply
  }
}

/** By the path's first part after /api. */
const PROTOCOLS = { todos: rest, supabase: postgrest, pocketbase, trpc, graphql: graphqlServer, connect }

export const isWrite = ({ method, path }) => method !== 'GET' && path.startsWith('/api/')

export function answer(server, request, status) {
  return PROTOCOLS[request.path.split('/')[2]](server, request, status)
}
