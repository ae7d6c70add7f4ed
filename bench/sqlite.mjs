// Gives tabs a main process on real SQLite, a new one for each measurement.
import { startMain } from '../test/sqlite/start-main.js'

export function sqliteTabs() {
  let main
  return {
    async tabOptions() {
      await main?.stop()
      main = await startMain()
      return { before: (page) => main.connect(page) }
    },
    stop: () => main?.stop(),
  }
}
