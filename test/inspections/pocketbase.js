import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { expect } from '@playwright/test'
import { workspace } from '../adoption/support/workspace.ts'
import { checkout } from '../types/blocks.mjs'

const PROGRAM = join(checkout, '.build/pocketbase')
const APP = join(workspace, 'inspections')
const ADMIN = { identity: 'admin@example.com', password: 'test-password' }

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await server[Symbol.asyncDispose]()
  return port
}

/** PocketBase on fresh data, serving the built app. The test reads it as a superuser. */
export class PocketBase {
  #data = mkdtempSync(join(tmpdir(), 'wasm-outbox-pocketbase.'))
  #process
  #token = ''

  async start() {
    const folders = ['--dir', this.#data, '--migrationsDir', join(APP, 'server/pb_migrations'), '--automigrate=false']
    execFileSync(PROGRAM, ['superuser', 'create', ADMIN.identity, ADMIN.password, ...folders])
    this.port = await freePort()
    this.url = `http://127.0.0.1:${this.port}`
    const serving = ['serve', '--http', `127.0.0.1:${this.port}`, '--publicDir', join(APP, 'dist')]
    this.#process = spawn(PROGRAM, [...serving, ...folders], { stdio: ['ignore', 'ignore', 'inherit'] })
    await expect(() => this.#call('GET', 'health')).toPass({ intervals: [50], timeout: 40_000 })
    this.#token = (await this.#call('POST', 'collections/_superusers/auth-with-password', ADMIN)).token
  }

  async stop() {
    if (this.#process?.kill()) await once(this.#process, 'exit')
    rmSync(this.#data, { recursive: true })
  }

  async #call(method, path, body) {
    const headers = { Authorization: this.#token, 'Content-Type': 'application/json' }
    const reply = await fetch(`${this.url}/api/${path}`, { method, headers, body: JSON.stringify(body) })
    if (!reply.ok) throw new Error(`${method} ${path}: ${await reply.text()}`)
    return reply.json()
  }

  async rows(collection) {
    return (await this.#call('GET', `collections/${collection}/records?perPage=1000`)).items
  }

  async bytesOf({ id, file }) {
    return Buffer.from(await (await fetch(`${this.url}/api/files/photos/${id}/${file}`)).arrayBuffer())
  }

  /** For the tokens that are given out from now on. */
  setTokenSeconds(duration) {
    return this.#call('PATCH', 'collections/users', { authToken: { duration } })
  }

  /** Asks in a way that gives out no new token. */
  async accepts(token) {
    const reply = await fetch(`${this.url}/api/collections/sites/records`, { headers: { Authorization: token } })
    return (await reply.json()).items.length > 0
  }
}
