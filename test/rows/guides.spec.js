// Runs the guides' own code, as an app would bundle it.
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { build } from 'esbuild'
import { siteOf } from '../e2e/harness/bundle.js'
import { checkout, codeNamed } from '../types/blocks.mjs'
import { SITE } from './setup.js'
import { test as base, eventually, expect, WRAPPED_ONLY } from './support/fixtures.js'
import { Shape } from './support/shapes.js'

const milk = { id: 'a', text: 'Milk', done: false }

/** The blocks' exports become globals, beside `show(...components)`. */
function entryOf(names) {
  return `
    import { createElement } from 'react'
    import { createRoot } from 'react-dom/client'
    ${names.map((name) => `Object.assign(globalThis, await import('./${name}'))`).join('\n')}
    globalThis.show = (...components) => createRoot(document.body).render(components.map((it) => createElement(it)))`
}

const test = base.extend({
  /** Opens `page` with the code blocks of these names. */
  load: async ({ page, server, pageErrors: _ }, use, { testId }) => {
    await use(async (...names) => {
      const resolveDir = join(checkout, '.build/guides', testId)
      mkdirSync(resolveDir, { recursive: true })
      for (const name of names) writeFileSync(join(resolveDir, name), codeNamed(name))
      await build({
        absWorkingDir: checkout,
        stdin: { contents: entryOf(names), resolveDir },
        outfile: join(siteOf(SITE), `${testId}.js`),
        nodePaths: [join(checkout, 'test/rows/node_modules')],
        // An alias is resolved from the root, so that there is one copy of each.
        alias: Object.fromEntries(['@tanstack/db', 'react', 'react-dom'].map((name) => [name, name])),
        bundle: true,
        format: 'esm',
        jsx: 'automatic',
        define: { 'process.env.NODE_ENV': '"production"' },
      })
      writeFileSync(join(siteOf(SITE), `${testId}.html`), `<body><script type="module" src="/${testId}.js"></script>`)
      await page.goto(`${server.url}/${testId}.html`)
      await page.waitForFunction(() => globalThis.show && outbox.status.ready)
    })
  },
})

const setText = (page, id, text) =>
  page.evaluate(([key, text]) => outbox.saved(todos.update(key, (todo) => Object.assign(todo, { text }))), [id, text])

test('saved and failed', WRAPPED_ONLY, async ({ server, page, load }) => {
  server.put('todos', milk)
  server.refuse('PATCH')
  await load('todos.ts', 'SyncState.tsx', 'sync-state.ts')
  await page.evaluate(async () => {
    await todos.preload()
    show(Unsent, Failures, Todos)
    watchFailures((failures) => Object.assign(globalThis, { failures }))
  })
  await setText(page, 'a', 'Tea')
  await expect(page.getByText('“Tea” was not accepted')).toBeVisible()
  expect(await page.evaluate(() => failures)).toMatchObject([[{ changes: { text: 'Tea' } }]])
  await page.getByText('Try again').click()
  await eventually(() => server.rows()).toEqual([{ ...milk, text: 'Tea' }])
  await expect(page.locator('body')).toHaveText('0 to sendTea')
})

test('server ids', WRAPPED_ONLY, async ({ server, page, load }) => {
  server.serverIds = ['lists', 'items']
  await load('lists.ts')
  const listId = await page.evaluate(() => planTrip())
  await eventually(() => server.rows('items')).toEqual([{ id: 1002, listId: 1001, text: 'Passport' }])
  expect(await page.evaluate((id) => lists.utils.currentKey(id), listId)).toBe(1001)
})

test('conflicts', WRAPPED_ONLY, async ({ server, page, load, setOffline }) => {
  const [a, b, c] = ['a', 'b', 'c'].map((id) => ({ ...milk, id }))
  server.put('todos', a, b, c)
  await load('shared-todos.ts', 'Conflicts.tsx')
  await page.evaluate(() => todos.preload().then(() => show(Conflicts)))
  await setOffline(true)
  await page.evaluate(() =>
    outbox.saved(todos.update(['b', 'c'], (rows) => rows.map((todo) => Object.assign(todo, { done: true })))),
  )
  for (const id of ['a', 'b', 'c']) await setText(page, id, `my ${id}`)
  server.put('todos', { ...a, done: true }, { ...b, text: 'their b' }, { ...c, text: 'their c' })
  await setOffline(false)
  await page.getByText('Keep mine: my b').click()
  await page.getByText('Keep theirs: their c').click()
  const rows = [
    { ...a, text: 'my a', done: true },
    { ...b, text: 'my b', done: true },
    { ...c, text: 'their c', done: true },
  ]
  await eventually(() => server.rows()).toEqual(rows)
  await eventually(() => page.evaluate(() => todos.toArray)).toMatchObject(rows)
  await expect(page.getByRole('button')).toHaveCount(0)
})

test('sign-in', WRAPPED_ONLY, async ({ server, page, load }) => {
  server.route('POST /api/session', () => ({ body: { userId: 'ann' } }))
  server.route('DELETE /api/session', () => {})
  server.refuse('POST /api/todos', { status: 401 })
  await load('session.ts')
  await page.evaluate(async () => {
    await signIn(new FormData())
    const mutationFn = (row, { request }) => request('POST', '/api/todos', row)
    globalThis.add = outbox.createOfflineAction({ name: 'add', onMutate() {}, mutationFn })
    await add({ id: 'a' }).when('settled')
  })
  expect(server.writes.slice(1).map(({ line, user }) => [line, user])).toEqual([
    ['POST /api/todos', 'ann'],
    ['POST /api/session/renew', undefined],
    ['POST /api/todos', 'ann'],
  ])
  server.refuse('POST /api/todos')
  await page.evaluate(() => Promise.allSettled([add({ id: 'b' }).when('settled')]))
  page.once('dialog', (dialog) => dialog.dismiss())
  expect(await page.evaluate(() => signOut().then(() => outbox.status.failed))).toBe(1)
  page.once('dialog', (dialog) => dialog.accept())
  expect(await page.evaluate(() => signOut().then(() => localStorage.getItem('user')))).toBe(null)
  expect(await page.evaluate(() => signIn(new FormData()).then(() => outbox.status.failed))).toBe(0)
})

test('a backend with no idempotency keys', WRAPPED_ONLY, async ({ server, page, load }) => {
  server.lose('POST')
  await load('plain-rest.ts')
  await page.evaluate(async () => void (await add('Milk').when('settled')))
  expect(server.writes).toMatchObject([{ key: undefined }, { key: undefined, status: 409 }])
  expect(server.rows()).toHaveLength(1)
})

test('Electric', WRAPPED_ONLY, async ({ server, page, load }) => {
  const shape = new Shape(server, 'todos')
  server.put('todos', { id: 'a', text: 'Milk' })
  server.route('PATCH', ({ body }) => {
    server.put('todos', { id: 'a', text: body.text.toUpperCase() })
    return { body: { txid: shape.txid } }
  })
  const texts = () => page.evaluate(() => todos.preload().then(() => todos.toArray.map(({ text }) => text)))
  await load('electric-todos.ts')
  await eventually(texts).toEqual(['Milk'])
  await setText(page, 'a', 'Tea')
  await eventually(texts).toEqual(['TEA'])
})

test('pagination', WRAPPED_ONLY, async ({ server, page, load, setOffline }) => {
  server.put('notes', ...Array.from({ length: 70 }, (_, at) => ({ id: `n${at}`, text: `${at}`, createdAt: at })))
  server.route('GET /api/notes', ({ query }) => {
    const { filters, offset = 0, limit } = JSON.parse(query.query)
    const rows = server.rows('notes').filter((row) => filters.every(({ field, value }) => row[field] === value))
    const ordered = rows.toSorted((a, b) => b.createdAt - a.createdAt)
    return { body: ordered.slice(offset).slice(0, limit) }
  })
  const latest = (count) => Array.from({ length: count }, (_, at) => `${69 - at}`)
  await load('Notes.tsx')
  await page.evaluate(() => show(Notes))
  await expect(page.locator('p')).toHaveText(latest(20))
  await page.getByText('More').click()
  await expect(page.locator('p')).toHaveText(latest(40))
  await setOffline(true)
  await page.evaluate(() => outbox.saved(notes.insert({ id: 'new', text: 'New', createdAt: 100 })))
  await expect(page.locator('p')).toHaveText(['New', ...latest(39)])
  await setOffline(false)
  await page.evaluate(() => outbox.flush())
  await page.getByText('More').click()
  await expect(page.locator('p')).toHaveText(['New', ...latest(59)])
})
