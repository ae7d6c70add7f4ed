// A backend for the example, in memory. It assigns ids, and applies each Idempotency-Key once.
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'

const todos = new Map()
const replies = new Map()
let lastId = 0

function apply({ method, url }, body) {
  if (url === '/api/todos' && method === 'GET') return [200, [...todos.values()]]
  const isInsert = url === '/api/todos' && method === 'POST'
  const id = isInsert ? ++lastId : Number(url.replace('/api/todos/', ''))
  if (!isInsert && !todos.has(id)) return [404, { message: 'There is no such todo.' }]
  if (method === 'DELETE') todos.delete(id)
  else todos.set(id, { ...todos.get(id), ...body, id })
  return [200, todos.get(id) ?? {}]
}

const server = createServer(async (request, response) => {
  const send = ([status, body]) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body))
  try {
    const body = JSON.parse((await text(request)) || '{}')
    const key = request.headers['idempotency-key']
    const reply = replies.get(key) ?? apply(request, body)
    if (key) replies.set(key, reply)
    send(reply)
  } catch {
    send([400, { message: 'The body is not JSON.' }])
  }
})
server.listen(process.env.PORT ?? 8787, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`))
