import { copyFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { buildSync } from 'esbuild'

buildSync({ entryPoints: ['renderer.js'], bundle: true, format: 'esm', outdir: 'dist' })
copyFileSync('index.html', 'dist/index.html')
// The Outbox looks for its wasm beside the bundle.
copyFileSync(createRequire(import.meta.url).resolve('wasm-outbox/outbox.wasm'), 'dist/outbox.wasm')
