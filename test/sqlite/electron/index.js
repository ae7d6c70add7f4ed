// As much of Electron's main-process API as the example uses, with Playwright's pages for windows.
// Chromium has no app: scheme, so pages load from a local origin whose requests are all routed to the app.
import { readFileSync } from 'node:fs'

const channels = new Map()
const APP = 'app://todos'
const ready = {}
ready.promise = new Promise((resolve) => Object.assign(ready, { resolve }))
let context
let userData
let respond
let origin
const asApp = (url) => url.replace(origin, APP)

/** Makes the app ready. */
export async function launch(browserContext, directory, localOrigin) {
  origin = localOrigin
  context = browserContext
  userData = directory
  await context.exposeBinding('invokeChannel', ({ frame }, channel, message) =>
    structuredClone(channels.get(channel)({ senderFrame: { url: asApp(frame.url()) } }, message)),
  )
  await context.route('**', async (route) => {
    const sent = route.request()
    const init = { method: sent.method(), headers: sent.headers(), body: sent.postDataBuffer() }
    const reply = await respond(new Request(asApp(sent.url()), init))
    const body = Buffer.from(await reply.arrayBuffer())
    await route.fulfill({ status: reply.status, contentType: reply.headers.get('content-type') ?? undefined, body })
  })
  ready.resolve()
}

export const app = { requestSingleInstanceLock: () => true, whenReady: () => ready.promise, getPath: () => userData }
export const ipcMain = { handle: (channel, handler) => channels.set(channel, handler) }
export const net = { fetch }
export const protocol = {
  registerSchemesAsPrivileged() {},
  handle(_scheme, handler) {
    respond = handler
  },
}

export class BrowserWindow {
  constructor({ webPreferences }) {
    this.preload = readFileSync(webPreferences.preload, 'utf8')
  }

  async loadURL(url) {
    const page = await context.newPage()
    await page.addInitScript(`{
      const require = () => ({
        contextBridge: { exposeInMainWorld: (name, api) => { window[name] = api } },
        ipcRenderer: { invoke: (...args) => invokeChannel(...args) },
      })
      ${this.preload}
    }`)
    await page.goto(url.replace(APP, origin))
  }
}
