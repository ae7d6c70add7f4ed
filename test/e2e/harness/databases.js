// Runs in the page: copies the site's IndexedDB databases to JSON data, and back.
import { spell, unspell } from './values.js'

function result(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result)
    request.onerror = () => reject(request.error)
  })
}

async function readRange(user, range) {
  const database = await result(indexedDB.open(`wasm-outbox:${JSON.stringify(['app', user])}`))
  const records = await result(database.transaction('log').objectStore('log').getAll(range))
  database.close()
  const withBigInts = (_, value) => (typeof value === 'bigint' ? `${value}` : value)
  return records
    .filter(({ values }) => values)
    .map(({ at, values }) => ({ at, text: JSON.stringify(values, withBigInts) }))
}

/** The log's records, as { at, text }, where text is the record's values as JSON. */
export function log(user) {
  return readRange(user, IDBKeyRange.upperBound(Number.MAX_VALUE))
}

/** The Parts beside the log, likewise. `at` is a Part's name. */
export function parts(user) {
  return readRange(user, IDBKeyRange.bound('', [], false, true))
}

/** The records, the Parts and the previews, as they were at one moment. */
export function stored(user) {
  return readRange(user)
}

/** The sizes of the stored files, the smallest first. */
export async function files(user = 'ann') {
  const database = await result(indexedDB.open(`wasm-outbox:${JSON.stringify(['app', user])}`))
  const range = IDBKeyRange.bound(['file'], ['file', []])
  const stored = await result(database.transaction('log').objectStore('log').getAll(range))
  database.close()
  return stored.map(({ content }) => content.size ?? content.byteLength).sort((a, b) => a - b)
}

async function dumpStore(database, name) {
  const store = database.transaction(name).objectStore(name)
  const { keyPath, autoIncrement } = store
  const indexes = Array.from(store.indexNames, (index) => [
    index,
    store.index(index).keyPath,
    store.index(index).unique,
  ])
  const [keys, values] = await Promise.all([result(store.getAllKeys()), result(store.getAll())])
  const records = await Promise.all(keys.map(async (key, at) => ({ key, value: await spell(values[at]) })))
  return { name, keyPath, autoIncrement, indexes, records }
}

export async function dump() {
  const dumpDatabase = async ({ name, version }) => {
    const database = await result(indexedDB.open(name))
    const stores = await Promise.all(Array.from(database.objectStoreNames, (store) => dumpStore(database, store)))
    database.close()
    return { name, version, stores }
  }
  return Promise.all((await indexedDB.databases()).map(dumpDatabase))
}

export async function restore(databases) {
  for (const { name, version, stores } of databases) {
    await result(indexedDB.deleteDatabase(name))
    const request = indexedDB.open(name, version)
    request.onupgradeneeded = () => {
      for (const { name, keyPath, autoIncrement, indexes, records } of stores) {
        const store = request.result.createObjectStore(name, { keyPath, autoIncrement })
        for (const [index, path, unique] of indexes) store.createIndex(index, path, { unique })
        for (const { key, value } of records) store.put(unspell(value), keyPath ? undefined : key)
      }
    }
    const database = await result(request)
    database.close()
  }
}
