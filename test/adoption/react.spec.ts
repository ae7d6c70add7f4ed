import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { doubleClick } from '../sample/double-click.js'
import { addTodo, expect, test } from './support/fixtures.ts'
import { copyToWorkspace, moveToTanStack0, VITE } from './support/workspace.ts'

/** How the browser and TanStack log the requests that this test breaks. */
const BROKEN_REQUEST = /Failed to load resource|Error observing query todos: TypeError: Failed to fetch/

async function tour(app, { serve, context, page }) {
  const { url } = await serve(app, [VITE, '--host', '127.0.0.1'])
  const edit = (file, from, to) =>
    writeFileSync(join(app, file), readFileSync(join(app, file), 'utf8').replace(from, to))
  const row = (text) => page.getByRole('listitem').filter({ hasText: text })
  const badge = (text) => row(text).locator('.badge')
  const onServer = async () => (await (await fetch(`${url}api/todos`)).json()).map(({ text }) => text)

  await test.step('a missing wasm and a first fetch that fails are told', async () => {
    await page.route('**/outbox*.wasm*', (route) => route.fulfill({ status: 404 }), { times: 1 })
    await page.route('**/api/todos', (route) => route.fulfill({ status: 500 }))
    await page.goto(url)
    await expect(page.getByRole('status')).toHaveText('Stopped')
    await expect(page.getByRole('alert')).toHaveText([/wasm.* answered 404/, /could not be fetched.*500/])
    await page.route('**/api/todos', (route) => route.fulfill({ status: 403 }))
    await page.reload()
    await expect(page.getByRole('alert')).toHaveText(/could not be fetched.*403/)
    await expect(page.getByLabel('New todo')).toBeHidden()
    await page.goto('about:blank')
    await page.unroute('**/api/todos')
  })

  const complaints = []
  page.on('console', (message) => {
    if (/error|warning/.test(message.type()) && !BROKEN_REQUEST.test(message.text())) {
      complaints.push(message.text())
    }
  })

  await test.step('a row is saved here before the wasm comes, and then synced', async () => {
    const download = new Promise((resolve) => page.route('**/outbox*.wasm*', resolve, { times: 1 }))
    await page.goto(url)
    await addTodo(page, 'Buy milk')
    await expect(badge('Buy milk')).toHaveText('saved here')
    await page.route('**/api/todos', (route) => route.abort())
    await (await download).continue()
    await expect(badge('Buy milk')).toHaveText('saved here')
    await expect(page.getByRole('status')).toHaveText('1 to send (unreachable)')
    await page.unroute('**/api/todos')
    await expect(badge('Buy milk')).toHaveText('synced')
  })

  await test.step('a refusal is one row, named by its text, on top, and a double click discards one', async () => {
    const texts = ['Wash', 'Weed'].map((verb) => `${verb} everything that is in the garden, twice over`)
    await context.setOffline(true)
    for (const text of ['Call home', ...texts]) await addTodo(page, text)
    await expect(badge('Call home')).toHaveText('saved here')
    await row('Wash').getByRole('checkbox').check()
    await expect(page.getByRole('status')).toHaveText('4 to send (offline)')
    await context.setOffline(false)
    await expect(page.getByRole('status')).toHaveText('2 failed')
    await expect(page.locator('li .text')).toContainText([...texts, 'Buy milk', 'Call home'])
    await expect(page.locator('.badge')).toHaveText(['failed', 'failed', 'synced', 'synced'])
    await expect(row('Wash')).toContainText(/Not added.*at most 40 characters/)
    await page.screenshot({ path: test.info().outputPath('react.png') })
    await doubleClick(page, row('Wash').getByRole('button', { name: 'Discard' }), () =>
      expect(row('Wash')).toHaveCount(0),
    )
    await context.setOffline(true)
    await row('Weed').getByRole('button', { name: 'Retry' }).click()
    await expect(badge('Weed')).toHaveText('saved here')
    await context.setOffline(false)
    await row('Weed').getByRole('button', { name: 'Discard' }).click()
    await expect(page.getByRole('status')).toHaveText('Nothing to send')
  })

  await test.step('a hot reload keeps an unsent write, and sends it with the new handler', async () => {
    const samePage = await page.evaluateHandle(() => document.body)
    await page.route('**/api/todos', (route) => route.abort())
    await context.setOffline(true)
    await addTodo(page, 'Pack')
    await expect(badge('Pack')).toHaveText('saved here')
    await context.setOffline(false)
    const resent = page.waitForRequest((request) => !!request.postData()?.includes('Pack again'))
    edit('src/db.ts', `'/api/todos', row)`, `'/api/todos', { ...row, text: 'Pack again' })`)
    await resent
    edit('src/App.tsx', '<h1>Todos', '<h1>Reloaded')
    await expect(page.getByRole('heading')).toHaveText('Reloaded')
    await expect(badge('Pack')).toHaveText('saved here')
    await page.unroute('**/api/todos')
    await expect(badge('Pack again')).toHaveText('synced')
    expect(await samePage.evaluate((body) => body.isConnected)).toBe(true)
    expect(await onServer()).toEqual(['Buy milk', 'Call home', 'Pack again'])
  })

  await test.step('updates and deletes are delivered', async () => {
    await row('Buy milk').getByRole('checkbox').check()
    const deleteButton = row('Call home').getByRole('button', { name: 'Delete' })
    await doubleClick(page, deleteButton, () => expect(row('Call home')).toHaveCount(0))
    await expect(page.getByRole('status')).toHaveText('Nothing to send')
    await expect.poll(onServer).toEqual(['Buy milk', 'Pack again'])
    await page.reload()
    await expect(row('Buy milk').getByRole('checkbox')).toBeChecked()
  })

  expect(complaints).toEqual([])
}

test('the React example', ({ serve, context, page }) =>
  tour(copyToWorkspace('react', 'examples/react'), { serve, context, page }))

test('the React example, on TanStack DB 0.15', ({ serve, context, page }) => {
  const app = copyToWorkspace('react-0', 'examples/react')
  moveToTanStack0(app)
  return tour(app, { serve, context, page })
})
