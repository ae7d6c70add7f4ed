import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { test as base, expect } from '../e2e/harness/fixtures.js'

export { eventually, expect } from '../e2e/harness/fixtures.js'

const built = (name) => fileURLToPath(new URL(`../../.build/${name}`, import.meta.url))

/** The sample's real backend, on a database of its own. */
class Server {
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

  async stop() {
    this.#process.kill()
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

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  folder: async ({}, use) => {
    const folder = await mkdtemp(join(tmpdir(), 'outbox-sample-'))
    await use(folder)
    await rm(folder, { recursive: true, maxRetries: 5 })
  },

  server: async ({ folder }, use) => {
    const server = new Server(join(folder, 'sample.db'))
    await server.start()
    await use(server)
    await server.stop()
  },

  page: async ({ page, pageErrors: _ }, use) => {
    const violations = []
    page.on(
      'console',
      (message) => /Content.Security.Policy|Trusted/.test(message.text()) && violations.push(message.text()),
    )
    await use(page)
    expect(violations).toEqual([])
  },
})

/** Opens the todo app with no page around it, and waits for its rows. */
export async function openApp(page, server) {
  await page.goto(`${server.url}tab.html`)
  await page.waitForFunction(() => sample.outbox.status.ready && sample.lists.size && sample.todos.size, null, {
    polling: 50,
    timeout: 0,
  })
}

/** Sets the page's Offline switch, as another tab would. */
export function setOffline(page, offline) {
  return page.evaluate((offline) => {
    localStorage.setItem('sample-settings', JSON.stringify({ offline }))
    dispatchEvent(new StorageEvent('storage'))
  }, offline)
}
