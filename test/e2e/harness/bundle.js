// Bundles the in-page app with the built package and one version of TanStack DB.
import { copyFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

const root = fileURLToPath(new URL('../../..', import.meta.url))

const ALIASES = {
  0: { '@tanstack/db': 'tanstack-db-0', '@tanstack/query-db-collection': 'tanstack-query-db-0' },
  1: {},
}

const PAGE = `<!doctype html><meta charset="utf-8"><title>Test app</title><link rel="icon" href="data:,">
<script type="module" src="/app.js"></script>`

/** The directory to serve, for TanStack DB 0 or 1. */
export function siteOf(tanstack) {
  return join(root, '.build', 'e2e', `db-${tanstack}`)
}

/** Builds the site, and returns its directory. Run `make dist` first. */
export async function bundle(tanstack) {
  const outdir = siteOf(tanstack)
  const { metafile } = await build({
    absWorkingDir: root,
    entryPoints: ['test/e2e/harness/app.js'],
    alias: ALIASES[tanstack],
    bundle: true,
    splitting: true,
    format: 'esm',
    target: 'es2022',
    define: { 'process.env.NODE_ENV': '"production"' },
    metafile: true,
    logLevel: 'error',
    outdir,
  })
  const copies = Object.keys(metafile.inputs).filter((path) => /db(-0)?\/dist\/esm\/transactions\.js$/.test(path))
  if (copies.length !== 1) throw new Error(`The bundle must hold one TanStack DB, and holds: ${copies}`)
  await copyFile(join(root, 'dist/outbox.wasm'), join(outdir, 'outbox.wasm'))
  await writeFile(join(outdir, 'index.html'), PAGE)
  return outdir
}
