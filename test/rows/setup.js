import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { bundle } from '../e2e/harness/bundle.js'

/** The harness keeps a site for each value of its `tanstack` option. */
export const SITE = 'rows'

/** Builds the harness's site, and replaces its script with one that also holds this suite's page code. */
export default async function setup() {
  const { metafile } = await build({
    absWorkingDir: fileURLToPath(new URL('../..', import.meta.url)),
    entryPoints: { app: 'test/rows/page/index.js' },
    outdir: await bundle(SITE),
    // An alias is resolved from the root, so the adapters get its TanStack DB and not their own.
    alias: { '@tanstack/db': '@tanstack/db' },
    // The root's package.json says that its files have no side effects, and the harness's page has one.
    ignoreAnnotations: true,
    bundle: true,
    splitting: true,
    minifyWhitespace: true,
    format: 'esm',
    target: 'es2022',
    define: { 'process.env.NODE_ENV': '"production"' },
    metafile: true,
    logLevel: 'error',
  })
  const copies = Object.keys(metafile.inputs).filter((path) => path.endsWith('/db/dist/esm/transactions.js'))
  if (copies.length !== 1) throw new Error(`The bundle must hold one TanStack DB, and holds: ${copies}`)
}
