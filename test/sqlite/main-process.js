// The main process of the tests: serveSqlite on a real database, over Node's IPC.
import Database from 'better-sqlite3'
import { serveSqlite } from '../../dist/sqlite-main.js'

const serve = serveSqlite(new Database(process.argv[2]))
process.on('message', ({ id, message }) => process.send({ id, reply: serve(message) }))
process.send('ready')
