// Prints what each library adds to an app's download, for docs/migrating.md.
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { brotliCompressSync, constants, gzipSync } from 'node:zlib'
import { buildSync } from 'esbuild'

const resolveDir = fileURLToPath(new URL('../../.build/adoption', import.meta.url))
const params = { [constants.BROTLI_PARAM_QUALITY]: 11, [constants.BROTLI_PARAM_LGWIN]: 24 }
const kilobytes = ({ length }) => `${Math.round(length / 1000)} KB`

function bundle(contents) {
  const options = { bundle: true, minify: true, format: 'esm', write: false, external: ['@tanstack/db'] }
  return buildSync({ ...options, stdin: { contents, resolveDir } }).outputFiles[0].contents
}

for (const [name, bytes] of Object.entries({
  'wasm-outbox, JavaScript': bundle(`export * from 'wasm-outbox'`),
  'wasm-outbox, wasm': readFileSync(`${resolveDir}/node_modules/wasm-outbox/dist/outbox.wasm`),
  'offline-transactions': bundle(`export { startOfflineExecutor } from '@tanstack/offline-transactions'`),
  'RxDB, with Dexie storage and replication': bundle(`
    export { createRxDatabase } from 'rxdb/plugins/core'
    export { getRxStorageDexie } from 'rxdb/plugins/storage-dexie'
    export { replicateRxCollection } from 'rxdb/plugins/replication'`),
})) {
  const sizes = [bytes, gzipSync(bytes, { level: 9 }), brotliCompressSync(bytes, { params })]
  console.log(`| ${name} | ${sizes.map(kilobytes).join(' | ')} |`)
}
