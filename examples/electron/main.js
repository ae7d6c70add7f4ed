import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import Database from 'better-sqlite3'
import { app, BrowserWindow, ipcMain, net, protocol } from 'electron'
import { serveSqlite } from 'wasm-outbox/sqlite/main'

const HOME = 'app://todos/'
const API = process.env.API_URL ?? 'http://127.0.0.1:8787'
const FILES = { '/index.html': 'text/html', '/renderer.js': 'text/javascript', '/outbox.wasm': 'application/wasm' }

// Windows elect a leader with Web Locks, which need one secure origin.
protocol.registerSchemesAsPrivileged([
  { scheme: 'app', privileges: { standard: true, secure: true, supportFetchAPI: true } },
])

async function respond(request) {
  const { pathname, search } = new URL(request.url)
  if (pathname.startsWith('/api/')) {
    const { method, headers } = request
    const body = request.body && (await request.arrayBuffer())
    // A 503 keeps the write pending.
    return net
      .fetch(API + pathname + search, { method, headers, body })
      .catch(() => new Response(null, { status: 503 }))
  }
  if (!FILES[pathname]) return new Response(null, { status: 404 })
  const file = await readFile(join(import.meta.dirname, 'dist', pathname))
  return new Response(file, { headers: { 'content-type': FILES[pathname] } })
}

function openWindow(x) {
  const webPreferences = { preload: join(import.meta.dirname, 'preload.cjs') }
  new BrowserWindow({ x, y: 80, width: 480, height: 600, webPreferences }).loadURL(`${HOME}index.html`)
}

function start() {
  const serve = serveSqlite(new Database(join(app.getPath('userData'), 'todos.db')))
  ipcMain.handle('outbox', (event, message) => {
    if (!event.senderFrame?.url.startsWith(HOME)) throw new Error("Only the app's own pages may use the store.")
    return serve(message)
  })
  protocol.handle('app', respond)
  openWindow(80)
  openWindow(580)
}

// A second copy of the app would share the file, but not the lock.
if (app.requestSingleInstanceLock()) app.whenReady().then(start)
else app.quit()
