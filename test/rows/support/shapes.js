// As much of Electric's HTTP protocol as its client needs, for one table of the harness's backend.
import { EventEmitter, once } from 'node:events'

const UP_TO_DATE = { headers: { control: 'up-to-date' } }

/** Postgres sends every value as text. */
const asText = (row) => Object.fromEntries(Object.entries(row).map(([name, value]) => [name, `${value}`]))

function filterOf(query) {
  if (query.subset__where === 'true = true') return () => true
  const [, column] = query.subset__where.match(/^"(\w+)" = \$1$/)
  const value = JSON.parse(query.subset__params)[1]
  return (row) => `${row[column]}` === value
}

export class Shape {
  #server
  #table
  #schema
  /** Each change is a transaction of its own, whose txid is its place here, from 1. */
  #log = []
  #generation = 1
  #replies = 0
  #events = new EventEmitter().setMaxListeners(0)

  constructor(server, table, { idType = 'text' } = {}) {
    this.#server = server
    this.#table = table
    this.#schema = JSON.stringify({ id: { type: idType }, rank: { type: 'int4' } })
    this.#followWrites()
    server.route(`GET /api/shapes/${table}`, ({ query }) => this.#answer(query))
  }

  /** Of the latest change. */
  get txid() {
    return this.#log.length
  }

  /** Drops the shape, so that every client must fetch again. */
  expire() {
    this.#generation++
    this.#events.emit('change')
  }

  get #handle() {
    return `${this.#table}-${this.#generation}`
  }

  #followWrites() {
    const server = this.#server
    const put = server.put.bind(server)
    const remove = server.remove.bind(server)
    const find = (id) => server.rows(this.#table).find((row) => `${row.id}` === `${id}`)
    server.put = (table, ...rows) => {
      for (const row of rows) {
        const before = find(row.id)
        put(table, row)
        if (table === this.#table) this.#append({ operation: before ? 'update' : 'insert', row, before })
      }
    }
    server.remove = (table, id) => {
      const row = find(id)
      remove(table, id)
      if (table === this.#table && row) this.#append({ operation: 'delete', row })
    }
  }

  #append(change) {
    this.#log.push({ ...change, txids: [this.txid + 1] })
    this.#events.emit('change')
  }

  #message({ operation = 'insert', row, before, txids }, replica) {
    const isSent = ([name, value]) => name === 'id' || replica === 'full' || value !== before?.[name]
    const value = asText(Object.fromEntries(Object.entries(row).filter(isSent)))
    return { key: `"public"."${this.#table}"/"${row.id}"`, value, headers: { operation, txids } }
  }

  #reply(body, position = this.txid) {
    const headers = {
      'electric-handle': this.#handle,
      'electric-offset': `${position}_0`,
      'electric-schema': this.#schema,
      // The client takes a cursor that it has seen for a cached reply.
      'electric-cursor': `${++this.#replies}`,
      'electric-up-to-date': '',
    }
    return { body, headers }
  }

  #inserts(rows) {
    return rows.map((row) => this.#message({ row }))
  }

  #subset(query, position) {
    const data = this.#inserts(this.#server.rows(this.#table).filter(filterOf(query)))
    const next = `${this.txid + 1}`
    const metadata = { snapshot_mark: this.#replies, xmin: next, xmax: next, xip_list: [], database_lsn: next }
    return this.#reply({ metadata, data }, position)
  }

  async #answer(query) {
    const isNew = query.offset === '-1' || query.offset === 'now'
    const position = isNew ? this.txid : Number.parseInt(query.offset, 10)
    const isExpired = () => !isNew && query.handle !== this.#handle
    if (query.live && position === this.txid && !isExpired()) await once(this.#events, 'change')
    if (isExpired()) return { ...this.#reply([{ headers: { control: 'must-refetch' } }]), status: 409 }
    if (query.subset__where) return this.#subset(query, position)
    const wantsRows = isNew && query.log !== 'changes_only'
    const rows = wantsRows ? this.#inserts(this.#server.rows(this.#table)) : []
    const changes = this.#log.slice(position).map((change) => this.#message(change, query.replica))
    return this.#reply([...rows, ...changes, UP_TO_DATE])
  }
}
