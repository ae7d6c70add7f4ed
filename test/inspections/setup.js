// Type-checks and builds the example against the packed package.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { copyToWorkspace, run, VITE } from '../adoption/support/workspace.ts'
import { checkout } from '../types/blocks.mjs'

const manifest = (folder) => JSON.parse(readFileSync(join(checkout, folder, 'package.json'), 'utf8'))

export default async function setup() {
  const { dependencies, devDependencies } = manifest('examples/inspections')
  const { 'wasm-outbox': _, ...wanted } = { ...dependencies, ...devDependencies }
  assert.partialDeepStrictEqual(manifest('test/adoption').dependencies, wanted)

  const app = copyToWorkspace('inspections', 'examples/inspections')
  await Promise.all([run(app, join(checkout, 'node_modules/.bin/tsc'), []), run(app, 'node', [VITE, 'build'])])
}
