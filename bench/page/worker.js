// A service worker that tells the pages how long each sync event took.
import { sendInBackground } from 'wasm-outbox/worker'

const { waitUntil } = ExtendableEvent.prototype
ExtendableEvent.prototype.waitUntil = function (work) {
  const start = performance.now()
  if (this.type === 'sync') work.then(() => new BroadcastChannel('shift').postMessage(performance.now() - start))
  waitUntil.call(this, work)
}

sendInBackground({ name: 'bench', collections: { items: { getKey: (item) => item.id, onInsert() {} } } })
