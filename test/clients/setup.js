import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { bundle } from '../e2e/harness/bundle.js'

/** Adds the clients to the test app's site, a module for each, so that a test loads only its own. */
export default async function setup() {
  await build({
    absWorkingDir: fileURLToPath(new URL('.', import.meta.url)),
    entryPoints: ['page/*.ts'],
    outdir: `${await bundle(1)}/clients`,
    bundle: true,
    splitting: true,
    format: 'esm',
    target: 'es2022',
    define: { 'process.env.NODE_ENV': '"production"' },
    logLevel: 'error',
  })
}
