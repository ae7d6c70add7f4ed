// The store as a whole, whatever its layout.
import { setTimeout as sleep } from 'node:timers/promises'

/** Several times the quiet that a compaction waits for. */
const PATIENCE = 8000
const INTERVAL = 400

function storeSize(tab) {
  return tab.evaluate(async () => JSON.stringify(await app.dump()).length)
}

/** No API reports a compaction. This waits until the log has lost records or has had its chance, and gives the store's size. */
export async function sizeAtRest(tab) {
  const records = () => tab.evaluate(async () => (await app.log('ann')).length)
  const first = await records()
  for (let waited = 0; waited < PATIENCE && (await records()) >= first; waited += INTERVAL) await sleep(INTERVAL)
  return storeSize(tab)
}
