// What ipcstore's Go tests call as their host: the real renderer side, in front of a real main process.
import Database from 'better-sqlite3'
import { sqliteStore } from '../../dist/sqlite.js'
import { startMain } from './start-main.js'

export async function startHost() {
  const main = await startMain()
  const store = sqliteStore((message) => main.route(message))
  return {
    main,
    callStore: (message) => store.call(message),
    sql: (sql) => new Database(main.file).exec(sql).close(),
  }
}
