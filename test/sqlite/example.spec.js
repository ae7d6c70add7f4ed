import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, mkdirSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { eventually, expect, test } from '../e2e/harness/fixtures.js'
import * as electron from './electron/index.js'

const root = fileURLToPath(new URL('../..', import.meta.url))

/** A copy of the example, which finds its other packages in the repository's node_modules. */
function install() {
  const copy = join(root, '.build/electron-example')
  rmSync(copy, { recursive: true, force: true })
  cpSync(join(root, 'examples/electron'), copy, { recursive: true, filter: (path) => !path.endsWith('node_modules') })
  mkdirSync(join(copy, 'node_modules'))
  const links = {
    'wasm-outbox': '.',
    electron: 'test/sqlite/electron',
    'better-sqlite3': 'test/sqlite/node_modules/better-sqlite3',
  }
  for (const [name, path] of Object.entries(links)) symlinkSync(join(root, path), join(copy, 'node_modules', name))
  execFileSync('node', ['build.js'], { cwd: copy })
  return copy
}

test('the Electron example runs, on a stand-in for Electron', async ({ context, pageErrors: _ }) => {
  const copy = install()
  const backend = spawn('node', ['server.js'], { cwd: copy, env: { ...process.env, PORT: '0' } })
  try {
    process.env.API_URL = `${await once(backend.stdout, 'data')}`.trim()
    const onServer = async () => (await fetch(`${process.env.API_URL}/api/todos`)).json()
    electron.net.fetch = () => Promise.reject(new Error('The server is out of reach'))
    await import(pathToFileURL(join(copy, 'main.js')))
    await electron.launch(context, copy, process.env.API_URL)
    await eventually(() => context.pages().length).toBe(2)
    const [first, second] = context.pages()
    for (const window of [first, second]) await expect(window.getByRole('status')).toContainText('0 unsent')

    await first.getByLabel('New todo').fill('<b>Milk</b>')
    await first.getByText('Add').click()
    await second.getByRole('checkbox').check()
    await expect(first.getByRole('checkbox')).toBeChecked()
    await first.reload()
    await expect(first.getByRole('listitem')).toHaveText('<b>Milk</b> (unsent) Delete')

    electron.net.fetch = fetch
    await expect(first.getByRole('listitem')).toHaveText('<b>Milk</b> #1 Delete')
    expect(await onServer()).toEqual([{ id: 1, title: '<b>Milk</b>', done: true }])
    await second.getByText('Delete').click()
    await eventually(onServer).toEqual([])
    await expect(first.getByRole('listitem')).toHaveCount(0)
    await context.unrouteAll({ behavior: 'ignoreErrors' })
  } finally {
    backend.kill()
  }
})
