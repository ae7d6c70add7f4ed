import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { expect } from '@playwright/test'

const built = (name) => fileURLToPath(new URL(`../../.build/${name}`, import.meta.url))

/** The sample's real backend, on a database of its own. */
export class Server {
  #database
  #process
  #exited

  constructor(database) {
    this.#database = database
  }

  /** A second start is on the same port, and so is the same origin. */
  async start() {
    const port = this.url ? new URL(this.url).port : '0'
    this.#process = spawn(built('sample-server'), ['-port', port, '-db', this.#database, '-page', built('web')], {
      stdio: ['ignore', 'pipe', 'inherit'],
    })
    this.#exited = once(this.#process, 'exit')
    const [said] = await Promise.race([once(this.#process.stdout, 'data'), this.#exited])
    expect(`${said}`).toContain('http://localhost')
    this.url = /http\S+/.exec(said)[0]
  }

  /** Connections are still accepted, and get no answer. */
  hang() {
    this.#process.kill('SIGSTOP')
  }

  async stop() {
    this.#process.kill('SIGKILL')
    await this.#exited
  }

  async #call(path, init) {
    const response = await fetch(`${this.url.replace('localhost', '127.0.0.1')}api/${path}`, init)
    expect(response.status).toBe(200)
    return response.json()
  }

  read(path, user = 'Fox') {
    return this.#call(path, { headers: { Cookie: `sample-user=${user}`, 'Outbox-User': user } })
  }

  async applied(user) {
    return (await this.read('applied', user)).map(({ method, path }) => `${method} ${path}`)
  }

  setSwitches(switches) {
    return this.#call('switchboard', { method: 'PATCH', body: JSON.stringify(switches) })
  }
}
