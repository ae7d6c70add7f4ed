import { checkMessage } from './check.js'
import { Log } from './log.js'
import type { Refusal, Reply } from './protocol.js'
import { applySchema, type SqliteDatabase } from './schema.js'

export type { SqliteDatabase } from './schema.js'

/**
 * Keeps the renderers' Outboxes in a better-sqlite3 database. Call it once. The
 * function that it returns answers one IPC message, and never throws.
 */
export function serveSqlite(database: SqliteDatabase): (message: unknown) => Reply {
  if (typeof database?.transaction !== 'function') {
    throw new TypeError('serveSqlite needs an open better-sqlite3 database.')
  }
  if (!applySchema(database)) {
    return () => ({
      outcome: 'unsupported',
      reason: 'a newer release of wasm-outbox made this database. Update the app',
    })
  }
  const log = new Log(database)
  // Turns away what was sent before a page started, or gave up waiting; see ipcstore.
  let epoch = crypto.randomUUID()
  return (message) => {
    try {
      checkMessage(message)
      if (!message.epoch) epoch = crypto.randomUUID()
      return message.epoch === epoch ? log.run(message) : { outcome: 'late', epoch }
    } catch (error) {
      return refusal(error as Error)
    }
  }
}

function refusal({ code = '', message: reason }: Error & { code?: string }): Refusal {
  if (code === 'SQLITE_FULL') return { outcome: 'full', reason }
  // The commit may have reached the file before the disk failed.
  return { outcome: code.startsWith('SQLITE_IOERR') ? 'unsure' : 'failed', reason }
}
