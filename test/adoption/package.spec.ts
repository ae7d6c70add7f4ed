import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { checkout, codeNamed } from '../types/blocks.mjs'
import { expect, test } from './support/fixtures.ts'
import { createApp, run, VITE, workspace } from './support/workspace.ts'

const manifest = (folder) => JSON.parse(readFileSync(join(checkout, folder, 'package.json'), 'utf8'))

test('publint finds nothing', async () => {
  expect(await run(workspace, 'publint', ['run', 'wasm-outbox.tgz', '--strict'])).not.toMatch(/Errors|Warnings/)
})

test('the types resolve for ES modules and bundlers', async () => {
  const args = ['wasm-outbox.tgz', '--profile', 'esm-only', '--exclude-entrypoints', 'outbox.wasm', '--format', 'ascii']
  expect(await run(workspace, 'attw', args)).toContain('wasm-outbox/inspector')
})

test("the README's install from git builds a package that delivers", async ({ site, deliverOfflineWrite }) => {
  const app = mkdtempSync(join(tmpdir(), 'wasm-outbox-git.'))
  try {
    cpSync(createApp('from-git'), app, { recursive: true })
    writeFileSync(join(app, 'package.json'), '{ "type": "module" }')
    const commit = (await run(checkout, 'git', ['rev-parse', 'HEAD'])).trim()
    const install = codeNamed('install').replace(/<.*>/, () => '"$REPOSITORY"')
    await run(app, 'bash', ['-c', install], {
      REPOSITORY: `${pathToFileURL(checkout).href.replace(/\/$/, '')}#${commit}`,
      npm_config_prefer_offline: 'true',
      npm_config_audit: 'false',
    })
    const copies = JSON.parse(await run(app, 'npm', ['query', '#@tanstack/db']))
    expect(copies).toHaveLength(1)
    await run(app, 'node', [VITE, 'build'])
    await deliverOfflineWrite(site.mount('/', join(app, 'dist')))
  } finally {
    rmSync(app, { recursive: true, force: true })
  }
})

test('the React example asks for the versions that are tested', () => {
  const { dependencies, devDependencies } = manifest('examples/react')
  const { 'wasm-outbox': _, ...wanted } = { ...dependencies, ...devDependencies }
  expect(manifest('test/adoption').dependencies).toMatchObject(wanted)
})
