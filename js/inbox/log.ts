// A user's log in IndexedDB, as far as it can be used without the wasm. docs/stored-format.md describes it.
import { closed } from '../errors.js'
import { nameFor, openDatabase, transact } from './database.js'
import { type Preview, type PreviewKey, readPreview } from './preview.js'
import { type Cargo, FORMAT } from './record.js'

/** Tells one filling of the store from the next. */
export interface Life {
  id: string
  resets: number
}

/** What can be told of a log without reading its operations. */
export interface Glance {
  life: Life
  /** The Seq of its last record. */
  position: number
  /** Entries, as far as Go and the inbox have counted them. */
  queued: number
  failed: number
  /** Nothing has been added since Go found the queue empty. */
  isEmpty: boolean
}

/** See idbstore/tally.go. */
interface Tally {
  format: number
  resets: number
  at: number
  queued: number
  failed: number
}

/** How many records with no new writes a count looks past. An earlier release leaves no Tally, and its log may be long. */
const MOST_PASSED = 100

const NO_TALLY: Tally = { format: FORMAT, resets: 0, at: 0, queued: 0, failed: 0 }

function fileKey(name: string): IDBValidKey {
  return ['file', name]
}

function createLog(database: IDBDatabase): void {
  database.createObjectStore('log', { keyPath: 'at', autoIncrement: true })
  const meta = database.createObjectStore('meta')
  meta.createIndex('reset', 'reset', { unique: true })
  meta.put({ id: crypto.randomUUID(), resets: 0 }, 'life')
}

export class Log {
  #name: string
  #connecting: Promise<IDBDatabase> | undefined
  /** The connection that the last glance came from. Under another, the store may be another. */
  #database: IDBDatabase | undefined
  #isClosed = false

  constructor(name: string, user: string | null) {
    this.#name = nameFor(name, user)
  }

  /** If not, a glance must come before any change. */
  get isConnected(): boolean {
    return !!this.#database
  }

  async glance(): Promise<Glance> {
    if (this.#isClosed) throw closed()
    this.#connecting ??= openDatabase(this.#name, createLog)
    const database = await this.#connecting
    database.onclose = database.onversionchange = (): void => this.disconnect()
    const glance = { position: 0, isEmpty: true } as Glance
    await transact(database, 'readonly', (transaction) => {
      const meta = transaction.objectStore('meta')
      const life = meta.get('life')
      const stored = meta.get('tally')
      stored.onsuccess = (): void => {
        const tally: Tally = stored.result && stored.result.resets === life.result?.resets ? stored.result : NO_TALLY
        if (!Number.isSafeInteger(life.result?.resets) || tally.format > FORMAT) transaction.abort()
        else addUp(Object.assign(glance, { life: life.result }), tally, transaction.objectStore('log'))
      }
    })
    this.#database = database
    return glance
  }

  preview(key: PreviewKey, version: number): Promise<Preview | undefined> {
    return readPreview(this.#database as IDBDatabase, key, version)
  }

  /** Turns Blobs into bytes where IndexedDB takes none, as in WebKit's private sessions. See idbstore/files.go. */
  async fit({ contents }: Cargo): Promise<void> {
    if (!contents.some((content) => content instanceof Blob)) return
    const trial = transact(this.#database as IDBDatabase, 'readwrite', (transaction) => {
      const request = transaction.objectStore('log').put({ at: fileKey(''), content: new Blob(['?']) })
      request.onsuccess = (): void => transaction.abort()
    })
    await trial.catch(async (error) => {
      if (!error) return
      if (error?.name !== 'UnknownError') throw error
      for (const [at, content] of contents.entries())
        if (content instanceof Blob) contents[at] = await content.arrayBuffer()
    })
  }

  /** Resolves with the record's Seq. It rejects if the store has been reset. */
  async append({ resets }: Life, { record, contents }: Cargo): Promise<number> {
    const added = await transact(this.#database as IDBDatabase, 'readwrite', (transaction) => {
      const log = transaction.objectStore('log')
      const keys = (record.files ?? []).map(fileKey)
      const found = keys.map((key) => log.getKey(key))
      found.at(-1)?.addEventListener('success', () => {
        // To replace a file would break the Blobs that other tabs have read from it.
        for (const [at, content] of contents.entries())
          if (content && !found[at]?.result) log.put({ at: keys[at], content })
      })
      const request = log.add(record)
      // Once told to commit, Firefox aborts only if it is the last request that fails.
      transaction.objectStore('meta').put({ reset: resets + 1 }, 'guard')
      if (!keys.length) transaction.commit()
      return request
    })
    if (added.error) throw added.error
    return added.result as number
  }

  /** Wipes the log, with the same guard. */
  async reset({ id, resets }: Life): Promise<Life> {
    const life = { id, resets: resets + 1 }
    await transact(this.#database as IDBDatabase, 'readwrite', (transaction) => {
      const meta = transaction.objectStore('meta')
      transaction.objectStore('log').clear()
      meta.put(life, 'life')
      meta.delete('guard')
      meta.add({ reset: life.resets }, life.resets)
    })
    return life
  }

  close(): void {
    this.#isClosed = true
    this.disconnect()
  }

  /** The next glance connects again. */
  disconnect(): void {
    this.#connecting?.then(
      (database) => database.close(),
      () => {},
    )
    this.#connecting = this.#database = undefined
  }
}

/** Counts on from a Tally, through the records that came after it. */
function addUp(glance: Glance, { at, queued, failed }: Tally, log: IDBObjectStore): void {
  Object.assign(glance, { position: at, queued, failed, isEmpty: !queued })
  let passed = 0
  const later = log.openCursor(IDBKeyRange.bound(at, Number.MAX_VALUE, true), 'prev')
  later.onsuccess = (): void => {
    const cursor = later.result
    if (!cursor) return
    const entries = cursor.value?.entries ?? 0
    glance.position = Math.max(glance.position, Math.ceil(cursor.key as number))
    glance.queued += entries
    glance.isEmpty = false
    if (entries || ++passed < MOST_PASSED) cursor.continue()
  }
}
