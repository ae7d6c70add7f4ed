import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { codeNamed } from '../types/blocks.mjs'
import { addTodo, expect, test } from './support/fixtures.ts'
import { serveUnbundled } from './support/no-bundler.ts'
import {
  addFromManual,
  createApp,
  installed,
  moveToTanStack0,
  run,
  VITE,
  VITE_7,
  workspace,
} from './support/workspace.ts'

const BASE = '/deep/base/'

test('Vite dev server, under a nested base', async ({ serve, deliverOfflineWrite }) => {
  const { url } = await serve(createApp('vite-dev'), [VITE, '--base', BASE])
  await deliverOfflineWrite(url)
})

test('Vite 7 dev server, with the wasm option', async ({ serve, deliverOfflineWrite }) => {
  const app = createApp('vite-7-dev')
  const todos = join(app, 'todos.js')
  const withOption = readFileSync(todos, 'utf8').replace('createOutbox({', 'createOutbox({ wasm,')
  writeFileSync(todos, `${codeNamed('wasm-url.ts').split('\n')[0]}\n${withOption}`)
  await deliverOfflineWrite((await serve(app, [VITE_7, '--base', BASE])).url)
})

for (const [name, vite] of Object.entries({ Vite: VITE, 'Vite 7': VITE_7 })) {
  test(`${name} build, under a nested base`, async ({ site, deliverOfflineWrite }) => {
    const app = createApp('vite-build')
    expect(await run(app, 'node', [vite, 'build', '--base', BASE])).not.toMatch(/externalized|doesn't exist/)
    await deliverOfflineWrite(site.mount(BASE, join(app, 'dist')))
  })
}

test('webpack 5', async ({ site, deliverOfflineWrite }) => {
  const app = createApp('webpack')
  expect(await run(app, 'node', ['webpack.js'])).not.toMatch(/Critical dependency|Can't resolve/)
  cpSync(join(app, 'index.html'), join(app, 'dist/index.html'))
  await deliverOfflineWrite(site.mount(BASE, join(app, 'dist')))
})

test("esbuild, with the manual's line", async ({ site, deliverOfflineWrite }) => {
  const app = createApp('esbuild')
  await run(app, 'bash', ['-c', codeNamed('esbuild').replace('node_modules', installed(''))])
  cpSync(join(app, 'index.html'), join(app, 'dist/index.html'))
  await deliverOfflineWrite(site.mount(BASE, join(app, 'dist')))
})

test("no bundler, with the manual's import map", async ({ site, deliverOfflineWrite }) => {
  await deliverOfflineWrite(serveUnbundled(site, createApp('unbundled')))
})

test('Next.js renders on the server and delivers from the browser', async ({ site, serve, deliverOfflineWrite }) => {
  const app = createApp('next', 'next')
  const next = installed('next/dist/bin/next')
  await run(app, 'node', [next, 'build'], { API: site.origin })
  const { url, output } = await serve(app, [next, 'start', '--hostname', '127.0.0.1', '--port', '0'])
  await expect.poll(output).toContain('Ready')
  expect(await (await fetch(url)).text()).toContain('<output>starting</output>')
  expect(site.requests).toEqual([])
  await deliverOfflineWrite(url)
  expect(output()).not.toMatch(/error|unhandled/i)
})

test('on a server, createOutbox touches nothing', async () => {
  const script = `
    const touched = []
    for (const name of ['fetch', 'BroadcastChannel', 'indexedDB', 'addEventListener']) {
      Object.defineProperty(globalThis, name, { get: () => void touched.push(name) })
    }
    const globals = Reflect.ownKeys(globalThis).length
    const { createOutbox } = await import('wasm-outbox')
    createOutbox({ name: 'never awaited', user: null })
    const codes = []
    for (const wasm of [undefined, '/outbox.wasm', new URL('file:///outbox.wasm')]) {
      await createOutbox({ name: 'server', user: null, wasm }).ready.catch((error) => codes.push(error.code))
    }
    await new Promise(setImmediate)
    const timers = process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout')
    console.log(JSON.stringify({ touched, codes, timers, added: Reflect.ownKeys(globalThis).length - globals }))`
  expect(JSON.parse(await run(workspace, 'node', ['--input-type=module', '-e', script]))).toEqual({
    touched: [],
    codes: ['unsupported', 'unsupported', 'unsupported'],
    timers: [],
    added: 0,
  })
})

test('Vue, on TanStack DB 0.15', async ({ site, deliverOfflineWrite }) => {
  const app = createApp('vue')
  cpSync(new URL('apps/vue', import.meta.url), app, { recursive: true })
  moveToTanStack0(app)
  await run(app, 'node', [VITE, 'build'])
  await deliverOfflineWrite(site.mount('/', join(app, 'dist')))
})

test('a PWA that has loaded once starts with no network', async ({ site, context, page }) => {
  const app = createApp('pwa')
  addFromManual(app, 'vite.config.ts')
  await run(app, 'node', [VITE, 'build', '--base', BASE])
  const url = site.mount(BASE, join(app, 'dist'))
  await page.goto(url)
  await addTodo(page, 'Confirmed')
  await expect(page.getByRole('listitem')).toHaveText(['Confirmed'])
  await page.evaluate(async () => void (await navigator.serviceWorker.ready))
  const devtools = await context.newCDPSession(page)
  await devtools.send('Network.clearBrowserCache')
  await page.close()

  site.down = /./
  await context.setOffline(true)
  const offline = await context.newPage()
  await offline.goto(url)
  await expect(offline.getByRole('status')).toHaveText('ready')
  await addTodo(offline, 'In a tunnel')
  await expect(offline.getByRole('status')).toHaveText('saved')
  await expect(offline.getByRole('listitem')).toHaveText(['Confirmed', 'In a tunnel (unsent)'])

  site.down = undefined
  await context.setOffline(false)
  await expect(offline.getByRole('listitem')).toHaveText(['Confirmed', 'In a tunnel'])
  expect(await site.todos()).toHaveLength(2)
})
