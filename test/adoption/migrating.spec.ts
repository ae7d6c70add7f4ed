import { appendFileSync, cpSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from './support/fixtures.ts'
import { addFromManual, createApp, installed, run } from './support/workspace.ts'

async function bundle(app, ...flags) {
  await run(app, 'esbuild', ['main.js', '--bundle', '--format=esm', '--outdir=dist', ...flags])
  cpSync(new URL('apps/page/index.html', import.meta.url), join(app, 'dist/index.html'))
  cpSync(installed('wasm-outbox/dist/outbox.wasm'), join(app, 'dist/outbox.wasm'))
  return join(app, 'dist')
}

test("the manual's recipe takes over the unsent writes of offline-transactions", async ({ site, context, page }) => {
  const [before, after] = [createApp('old-release', 'old-release'), createApp('new-release')]
  addFromManual(before, 'sync-todos.ts')
  addFromManual(after, 'sync-todos.ts', 'take-over.ts')
  appendFileSync(join(after, 'main.js'), `import './take-over.js'`)
  for (const text of ['Rename me', 'Delete me']) {
    const body = JSON.stringify({ id: text.split(' ')[0], text })
    await fetch(`${site.origin}/api/todos`, { method: 'POST', headers: { 'Idempotency-Key': text }, body })
  }
  const ownDb = installed('@tanstack/offline-transactions/node_modules/@tanstack/db/dist/esm/index.js')
  const url = site.mount('/', await bundle(before, `--alias:@tanstack/db=${ownDb}`))
  await page.goto(url)
  await page.waitForFunction(() => window.oldRelease?.executor.isOfflineEnabled)

  // The first write reaches the server, and the old release never learns that.
  site.losesReplies = true
  await page.evaluate(() => oldRelease.write((todos) => todos.insert({ id: 'landed', text: 'Landed', done: false })))
  await expect.poll(() => site.todos()).toHaveLength(3)
  site.down = /^\/api/
  site.losesReplies = false
  await page.evaluate(() => oldRelease.write((todos) => todos.insert({ id: 'new', text: 'Draft', done: false })))
  await page.evaluate(() =>
    oldRelease.write((todos) => {
      todos.update('Rename', (todo) => Object.assign(todo, { text: 'Renamed' }))
      todos.delete('Delete')
    }),
  )
  await page.evaluate(() =>
    oldRelease.write((todos) => todos.update('new', (todo) => Object.assign(todo, { text: 'Final' }))),
  )

  site.mount('/', await bundle(after))
  const upgraded = await context.newPage()
  await upgraded.goto(url)
  await expect(upgraded.getByRole('status')).toHaveText('ready')
  await page.close()
  const rows = upgraded.getByRole('listitem')
  await expect(rows).toHaveText(['Final (unsent)', 'Landed (unsent)', 'Renamed (unsent)'])
  await expect
    .poll(() => upgraded.evaluate(async () => (await navigator.locks.query()).held.map(({ name }) => name)))
    .not.toContain('offline-executor-leader')

  site.down = undefined
  await upgraded.reload()
  await expect(rows).toHaveText(['Final', 'Landed', 'Renamed'])
  expect((await site.todos()).map(({ text }) => text)).toEqual(['Final', 'Landed', 'Renamed'])
  const inserts = site.writes.slice(2).filter(({ method }) => method === 'POST')
  expect(new Set(inserts.map(({ key }) => key)).size, 'one key for each of the two inserts').toBe(2)
  const left = await upgraded.evaluate(async () => {
    const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)))
    const db = await done(indexedDB.open('offline-transactions'))
    return done(db.transaction('transactions').objectStore('transactions').count())
  })
  expect(left).toBe(0)
})
