// WebKitGTK, through its WebDriver server.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer } from 'node:net'
import { expect } from '@playwright/test'

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address()
  await once(server.close(), 'close')
  return port
}

export async function launchWebKit() {
  const port = await freePort()
  const driver = spawn('WebKitWebDriver', [`--port=${port}`], { stdio: 'ignore' })
  process.once('exit', () => driver.kill())
  const send = async (method, path, body) => {
    const init = { method, body: JSON.stringify(body), signal: AbortSignal.timeout(70_000) }
    const response = await fetch(`http://127.0.0.1:${port}${path}`, init).catch((cause) => {
      throw new Error(`WebDriver did not answer ${path} ${init.body}`, { cause })
    })
    const { value } = await response.json()
    if (!response.ok) throw new Error(`WebDriver ${path}: ${value.error}: ${value.message}`)
    return value
  }
  await expect(() => send('GET', '/status')).toPass({ timeout: 60_000 })
  const { sessionId } = await send('POST', '/session', {
    capabilities: { alwaysMatch: { timeouts: { script: 60_000 } } },
  })
  const session = (method, path, body) => send(method, `/session/${sessionId}${path}`, body)

  // The first window stays blank, since closing the last one ends the session.
  const blank = await session('GET', '/window')
  const inWindow = async (handle, ...command) => {
    await session('POST', '/window', { handle })
    return session(...command)
  }
  return {
    /** A tab counts as hidden, and draws no frames. A window does not. */
    async newTab(type = 'tab') {
      const { handle } = await inWindow(blank, 'POST', '/window/new', { type })
      return {
        goto: (url) => inWindow(handle, 'POST', '/url', { url }),
        evaluate: (expression) =>
          inWindow(handle, 'POST', '/execute/sync', { script: `return ${expression}`, args: [] }),
        close: () => inWindow(handle, 'DELETE', '/window'),
      }
    },
    async quit() {
      await session('DELETE', '').finally(() => driver.kill())
    },
  }
}
