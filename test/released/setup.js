// Serves the released build's own test page under /released/, beside today's.
import { cp, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { bundle as bundleReleased } from '../../.build/released/test/e2e/harness/bundle.js'
import { bundle } from '../e2e/harness/bundle.js'

export default async function setup() {
  const [site, released] = await Promise.all([bundle(1), bundleReleased(1)])
  await cp(released, join(site, 'released'), { recursive: true })
  await writeFile(join(site, 'released', 'index.html'), '<!doctype html><script type="module" src="app.js"></script>')
}
