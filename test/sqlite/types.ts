// Compiled, not run: the real library's types fit ours.
import Database from 'better-sqlite3'
import type { OutboxOptions } from '../../dist/index.js'
import { sqliteStore } from '../../dist/sqlite/index.js'
import { serveSqlite } from '../../dist/sqlite/main.js'

const serve = serveSqlite(new Database(':memory:'))
export const options: OutboxOptions = { name: 'app', user: null, store: sqliteStore(async (message) => serve(message)) }

// @ts-expect-error a path is not a database
serveSqlite('app.db')
