import type { IncomingMessage, ServerResponse } from 'node:http'
import { text as readText } from 'node:stream/consumers'
import Database from 'libsql'
import { createReplies, once, type Reply } from './idempotent.ts'

type Todo = { id: string; text: string; done: boolean }
type Middleware = (request: IncomingMessage, response: ServerResponse, next: () => void) => Promise<void>

const MAX_LENGTH = 40

function refusal(status: number, message: string): Reply {
  return { status, body: { message } }
}

function parse(body: string): Partial<Todo> | undefined {
  try {
    return JSON.parse(body)
  } catch {
    return undefined
  }
}

/** Serves /api/todos from a SQLite file. */
export function createApi(path: string): Middleware {
  const db = new Database(path)
  db.exec('CREATE TABLE IF NOT EXISTS todos (id TEXT PRIMARY KEY, text TEXT NOT NULL, done INTEGER NOT NULL)')
  createReplies(db)

  const select = (clause: string, ...values: string[]): Todo[] =>
    (db.prepare(`SELECT * FROM todos ${clause}`).all(...values) as Todo[]).map((row) => ({ ...row, done: !!row.done }))

  function save({ id, text, done }: Partial<Todo>, status: number): Reply {
    if (typeof id !== 'string' || typeof text !== 'string') return refusal(400, 'A todo needs an id and a text.')
    if (text.length > MAX_LENGTH) return refusal(400, `A todo has at most ${MAX_LENGTH} characters.`)
    db.prepare('REPLACE INTO todos VALUES (?, ?, ?)').run(id, text, done ? 1 : 0)
    return { status, body: { id, text, done: !!done } }
  }

  function write(method: string, id: string | undefined, fields: Partial<Todo> | undefined): Reply {
    const [stored] = select('WHERE id = ?', String(id ?? fields?.id))
    if (method === 'POST' && !id) return stored ? refusal(409, 'This todo exists.') : save({ ...fields }, 201)
    if (!id || !stored) return refusal(404, 'There is no such todo.')
    if (method === 'PATCH') return fields ? save({ ...stored, ...fields, id }, 200) : refusal(400, 'Send JSON.')
    if (method !== 'DELETE') return refusal(405, 'Use PATCH or DELETE.')
    db.prepare('DELETE FROM todos WHERE id = ?').run(id)
    return { status: 204 }
  }

  async function answer(request: IncomingMessage, id: string | undefined): Promise<Reply> {
    const { method = 'GET', headers } = request
    if (method === 'GET') return { status: 200, body: select('ORDER BY text') }
    const key = headers['idempotency-key']
    if (typeof key !== 'string') return refusal(400, 'A write needs an Idempotency-Key.')
    const body = await readText(request)
    // Nobody signs in here. A real server takes the user from its session.
    return once(db, '', key, () => write(method, id, parse(body)))
  }

  return async (request, response, next) => {
    const route = /^\/api\/todos(?:\/([\w-]+))?$/.exec(request.url ?? '')
    if (!route) return next()
    const { status, body } = await answer(request, route[1]).catch((error) => refusal(500, String(error)))
    response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(body))
  }
}
