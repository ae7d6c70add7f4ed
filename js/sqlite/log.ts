import { toColumns } from './columns.js'
import type { Message, Refusal, StoredRecord, Tail, WireRecord } from './protocol.js'
import { DURABLE, prepare, type SqliteDatabase, type SqliteStatement } from './schema.js'

interface Store {
  life: string
  resets: number
  lastSeq: number
}

interface Users {
  current: string
  /** 1 once more than one user has been current. */
  shared: number
}

const SQL = {
  findStore: 'SELECT life, resets, last_seq AS lastSeq FROM wasm_outbox_stores WHERE name = ? AND user = ?',
  addStore: 'INSERT INTO wasm_outbox_stores (name, user, life) VALUES (?, ?, ?)',
  setStore: 'UPDATE wasm_outbox_stores SET resets = ?, last_seq = ? WHERE name = ? AND user = ?',
  claim: `INSERT INTO wasm_outbox_current_users VALUES (?, ?)
    ON CONFLICT (name) DO UPDATE SET user = excluded.user WHERE user != excluded.user`,
  noteShared: `INSERT OR IGNORE INTO wasm_outbox_shared_names
    SELECT name FROM wasm_outbox_current_users WHERE name = ? AND user != ?`,
  findUsers: `SELECT user AS current, name IN (SELECT name FROM wasm_outbox_shared_names) AS shared
    FROM wasm_outbox_current_users WHERE name = ?`,
  read: 'SELECT seq, page, head, text, bytes FROM wasm_outbox_log WHERE life = ? AND seq > ? ORDER BY seq, page',
  add: 'INSERT INTO wasm_outbox_log VALUES (?, ?, ?, ?, ?, ?)',
  deleteThrough: 'DELETE FROM wasm_outbox_log WHERE life = ? AND seq <= ?',
  deleteOne: 'DELETE FROM wasm_outbox_log WHERE life = ? AND seq = ? AND page = ?',
  readPart: 'SELECT 0 AS seq, 0 AS page, head, text, bytes FROM wasm_outbox_parts WHERE life = ? AND name = ?',
  addPart: 'INSERT OR REPLACE INTO wasm_outbox_parts VALUES (?, ?, ?, ?, ?)',
  deletePart: 'DELETE FROM wasm_outbox_parts WHERE life = ? AND name = ?',
  deleteParts: 'DELETE FROM wasm_outbox_parts WHERE life = ?',
}

const NO_PART: StoredRecord = { seq: 0, page: 0, head: new Uint8Array(), text: '', bytes: new Uint8Array() }

const onlyReads = ({ op }: Message): boolean => op === 'read' || op === 'readParts'

/** Every user's log, in one database. It carries out outbox.Store's calls. */
export class Log {
  #database: SqliteDatabase
  #sql: Record<keyof typeof SQL, SqliteStatement>

  constructor(database: SqliteDatabase) {
    this.#database = database
    this.#sql = Object.fromEntries(Object.entries(SQL).map(([name, sql]) => [name, prepare(database, sql)])) as never
  }

  /** Runs a message as one transaction. */
  run(message: Message): Tail | Refusal {
    const database = this.#database
    // Ours would become a savepoint, which the app could still roll back.
    if (database.inTransaction) {
      throw new Error('the app has a transaction open on this connection; give serveSqlite a connection of its own')
    }
    const transaction = database.transaction(() => this.#apply(message))
    if (onlyReads(message) && this.#findStore(message)) return transaction.deferred()
    // The app shares the connection, and may have relaxed it since the start.
    database.exec(DURABLE)
    return transaction.immediate()
  }

  #apply(message: Message): Tail | Refusal {
    const { op, name, user, seq, records } = message
    const sql = this.#sql
    let store = this.#findStore(message)
    if (op === 'claim' || onlyReads(message)) store ??= this.#addStore(message)
    else if (store?.life !== message.life || store.resets !== message.resets) {
      return { outcome: 'stale', reason: 'read it again' }
    }
    const { life } = store
    const before = this.#read(life, message)
    const add = (at: number, page: number, { head, text, bytes }: WireRecord): unknown =>
      sql.add.run(life, at, page, head, text, bytes)
    switch (op) {
      case 'claim':
        sql.noteShared.run(name, user)
        sql.claim.run(name, user)
        break
      case 'append':
        sql.setStore.run(store.resets, ++store.lastSeq, name, user)
        add(store.lastSeq, 0, records[0] as WireRecord)
        for (const part of message.parts) sql.addPart.run(life, part.name, part.head, part.text, part.bytes)
        break
      case 'compact':
        if (seq < 1 || seq > store.lastSeq) throw new RangeError('bad message: "seq" must be that of a stored record')
        sql.deleteThrough.run(life, seq)
        for (const [at, record] of records.entries()) add(seq, at + 1, record)
        break
      case 'drop':
        for (const address of message.addresses) sql.deleteOne.run(life, ...address)
        break
      case 'dropParts':
        for (const part of message.names) sql.deletePart.run(life, part)
        break
      case 'dropAllParts':
        sql.deleteParts.run(life)
        break
      case 'reset':
        sql.deleteThrough.run(life, store.lastSeq)
        sql.setStore.run(++store.resets, store.lastSeq, name, user) // its trigger deletes the Parts
    }
    const users = sql.findUsers.get(name) as Users | undefined
    const otherUser = !!users && users.current !== user
    return {
      outcome: 'done',
      life,
      resets: store.resets,
      otherUser,
      hadOtherUser: otherUser || !!users?.shared,
      appended: op === 'append' ? store.lastSeq : 0,
      records: toColumns(before),
    }
  }

  #read(life: string, { op, seq, names }: Message): StoredRecord[] {
    if (op === 'readParts') return names.map((name) => (this.#sql.readPart.get(life, name) ?? NO_PART) as StoredRecord)
    const readsLog = op === 'read' || op === 'append' || op === 'reset'
    return readsLog ? (this.#sql.read.all(life, seq) as StoredRecord[]) : []
  }

  #findStore({ name, user }: Message): Store | undefined {
    return this.#sql.findStore.get(name, user) as Store | undefined
  }

  #addStore({ name, user }: Message): Store {
    const life = crypto.randomUUID()
    this.#sql.addStore.run(name, user, life)
    return { life, resets: 0, lastSeq: 0 }
  }
}
