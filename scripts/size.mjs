// Prints what an app downloads. With --check, fails if that is over its budget.
import { readFileSync } from 'node:fs'
import { brotliCompressSync, constants } from 'node:zlib'

const check = process.argv.includes('--check')
// The best Brotli takes ten seconds on the wasm, so an ordinary build prints the raw size.
const params = { [constants.BROTLI_PARAM_QUALITY]: 11, [constants.BROTLI_PARAM_LGWIN]: 24 }
const kilobytes = (bytes) => `${(bytes / 1000).toFixed(2)} KB`

for (const [name, content, budget] of [
  ['outbox.wasm', readFileSync('dist/outbox.wasm'), 1_100_000],
  ['index.js', readFileSync('dist/index.js'), 41_000],
  ['worker.js', readFileSync('dist/worker.js'), 25_000],
]) {
  if (!check) {
    console.log(`${name}: ${kilobytes(content.length)}`)
    continue
  }
  const packed = brotliCompressSync(content, { params }).length
  console.log(`${name}: ${kilobytes(content.length)}, ${kilobytes(packed)} with Brotli (budget ${kilobytes(budget)})`)
  if (packed > budget) process.exitCode = 1
}
