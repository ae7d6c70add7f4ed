// The backend's data: REST collections of JSON rows, keyed by `id`.

const refusal = (status, message) => ({ status, body: { message } })

export class Tables {
  /** Columns that name another table's row: `{ todos: { listId: 'lists' } }`. */
  foreignKeys = {}
  /** The tables whose inserts get an id from the server: 1001, 1002 and so on. */
  serverIds = []
  #tables = new Map()
  #lastId = 1000
  #changed

  constructor(changed) {
    this.#changed = changed
  }

  #table(name) {
    if (!this.#tables.has(name)) this.#tables.set(name, new Map())
    return this.#tables.get(name)
  }

  /** A table's rows, by id. */
  rows(name = 'todos') {
    return [...this.#table(name).values()].sort((a, b) => (`${a.id}` < `${b.id}` ? -1 : 1))
  }

  /** Writes rows as another device would. */
  put(name, ...rows) {
    for (const row of rows) {
      const type = this.#table(name).has(`${row.id}`) ? 'update' : 'insert'
      this.#table(name).set(`${row.id}`, row)
      this.#changed(name, { type, value: row })
    }
  }

  remove(name, id) {
    const value = this.#table(name).get(`${id}`)
    if (this.#table(name).delete(`${id}`)) this.#changed(name, { type: 'delete', value })
  }

  /** Answers one REST request. */
  apply(method, name, id, body) {
    if (id === undefined) {
      if (method === 'GET') return { body: this.rows(name) }
      return method === 'POST' ? this.#insert(name, body) : refusal(405, `${method} needs an id`)
    }
    const row = this.#table(name).get(id)
    if (!row) return refusal(404, `${name} has no row ${id}`)
    if (method === 'GET') return { body: row }
    return method === 'DELETE' ? this.#delete(name, row) : this.#store(name, { ...row, ...body }, 200)
  }

  #insert(name, body) {
    const row = this.serverIds.includes(name) ? { ...body, id: ++this.#lastId } : body
    if (this.#table(name).has(`${row.id}`)) return refusal(409, `${name} already has row ${row.id}`)
    return this.#store(name, row, 201)
  }

  #store(name, row, status) {
    for (const [column, parent] of Object.entries(this.foreignKeys[name] ?? {})) {
      const missing = [row[column] ?? []].flat().find((id) => !this.#table(parent).has(`${id}`))
      if (missing !== undefined) return refusal(422, `${parent} has no row ${missing}`)
    }
    this.put(name, row)
    return { status, body: row }
  }

  #delete(name, { id }) {
    for (const [child, columns] of Object.entries(this.foreignKeys)) {
      for (const [column, parent] of Object.entries(columns)) {
        const refers = (row) => [row[column]].flat().includes(id)
        if (parent === name && this.rows(child).some(refers)) return refusal(409, `${child} still refers to ${id}`)
      }
    }
    this.remove(name, id)
    return { status: 204 }
  }
}
