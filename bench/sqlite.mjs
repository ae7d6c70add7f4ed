// Gives tabs a main process on real SQLite, a new one for each measurement.
import { startMain } from '../test/sqlite/start-main.js'

function relay() {
  const ipc = new BroadcastChannel('ipc')
  ipc.onmessage = async ({ data }) => ipc.postMessage(await globalThis.invokeMain(data))
}

/** An Outbox makes one call at a time, so the next message is its answer. */
function invokeThroughRelay() {
  const ipc = new BroadcastChannel('ipc')
  globalThis.invokeMain = (message) =>
    new Promise((resolve) => {
      ipc.onmessage = ({ data }) => resolve(data)
      ipc.postMessage(message)
    })
}

export function sqliteTabs(rig) {
  let main
  async function tabOptions() {
    await main?.stop()
    main = await startMain()
    return { before: (page) => main.connect(page) }
  }
  return {
    tabOptions,
    /** Keeps Playwright's slow encoding in another tab. The page pays for a structured clone, as in Electron. */
    async relayedTabOptions() {
      await (await rig.tab('floor', await tabOptions())).page.evaluate(relay)
      return { before: (page) => page.addInitScript(invokeThroughRelay) }
    },
    stop: () => main?.stop(),
  }
}
