import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { codeNamed } from '../../types/blocks.mjs'
import type { Site } from './site.ts'
import { installed } from './workspace.ts'

/** Serves an app's files as they are, with the manual's import map. */
export function serveUnbundled(site: Site, app: string): string {
  const page = join(app, 'index.html')
  writeFileSync(page, readFileSync(page, 'utf8').replace('</head>', `${codeNamed('import-map')}</head>`))
  const url = site.mount('/', app)
  site.mount('/node_modules/', installed(''))
  return url
}
