// The store as a whole, whatever its layout.
import { setTimeout as sleep } from 'node:timers/promises'

/** Several times the quiet that a compaction waits for. */
const PATIENCE = 8000
const INTERVAL = 400

function storeSize(tab) {
  return tab.evaluate(async () => JSON.stringify(await app.dump()).length)
}

/** No API reports a compaction. This waits until the store shrinks or has had its chance, and gives its size. */
export async function sizeAtRest(tab) {
  const first = await storeSize(tab)
  let size = first
  for (let waited = 0; waited < PATIENCE && size >= first; waited += INTERVAL) {
    await sleep(INTERVAL)
    size = await storeSize(tab)
  }
  return size
}
