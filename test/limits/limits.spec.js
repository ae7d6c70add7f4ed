import { DATABASE, devtools, tryInsert } from '../e2e/faults/support.js'
import { eventually, expect, test } from '../e2e/harness/fixtures.js'

const MB = 2 ** 20
const WASM_CAP = 1024 * MB

/** An app whose handler needs no server, and whose wasm memory can be read. */
async function measurable(online) {
  const { instantiate } = WebAssembly
  WebAssembly.instantiate = async (...given) => {
    const instance = await instantiate(...given)
    globalThis.memory = instance.exports.mem
    return instance
  }
  await app.start({ collections: [], connectivity: { isOnline: () => online, subscribe: () => () => {} } })
  const source = { id: 'todos', getKey: (row) => row.id, sync: { sync: ({ markReady }) => markReady() } }
  const handlers = { onInsert() {}, onUpdate() {}, onDelete() {} }
  await app.collection('todos', { source, handlers, watch: false }).preload()
}

async function memoryOf(tab) {
  const session = await devtools(tab)
  await session.send('HeapProfiler.collectGarbage')
  const { usedSize } = await session.send('Runtime.getHeapUsage')
  return { js: usedSize, wasm: await tab.evaluate(() => memory.buffer.byteLength) }
}

/** The bytes that the log's records hold. The browser's own estimate lags behind deletes. */
function storedBytes(tab) {
  return tab.evaluate(async (name) => {
    const result = (request) =>
      new Promise((resolve) => request.addEventListener('success', () => resolve(request.result)))
    const database = await result(indexedDB.open(name))
    const records = await result(database.transaction('log').objectStore('log').getAll())
    database.close()
    return records.reduce((sum, { head, values }) => sum + head.length + JSON.stringify(values).length, 0)
  }, DATABASE)
}

const megabytes = ({ js, wasm }) => `JS ${(js / MB).toFixed(1)} MB, wasm ${(wasm / MB).toFixed(1)} MB`

test('250,000 unsent Entries are stored and come back, and one more is refused with limit', async ({ open }) => {
  const tab = await open(measurable, false)
  const fill = (from, to) =>
    tab.evaluate(
      async ([start, end]) => {
        for (let at = start; at < end; at += 1000) {
          await outbox.saved(
            todos.insert(Array.from({ length: 1000 }, (_, n) => ({ id: `row ${at + n}`, done: false }))),
          )
        }
      },
      [from, to],
    )
  const empty = await memoryOf(tab)
  const grown = []
  let [filled, elapsed] = [0, 0]
  for (const count of [25_000, 250_000]) {
    const began = Date.now()
    await fill(filled, count)
    ;[filled, elapsed] = [count, elapsed + Date.now() - began]
    const used = await memoryOf(tab)
    grown.push(used.js + used.wasm - empty.js - empty.wasm)
    console.log(`${count} Entries: saved in ${elapsed} ms, ${megabytes(used)}`)
    expect(used.wasm).toBeLessThan(WASM_CAP)
  }
  expect(grown[1]).toBeLessThan(12 * grown[0])

  const began = Date.now()
  expect(await tryInsert(tab, { id: 'too many' })).toMatchObject({ code: 'limit' })
  console.log(`One more: refused in ${Date.now() - began} ms`)
  expect(await tab.evaluate(() => todos.size)).toBe(250_000)

  await tab.restart()
  console.log(`After a reload: ${megabytes(await memoryOf(tab))}`)
  expect(await tab.evaluate(() => [todos.size, outbox.status.pending])).toEqual([250_000, 250_000])
  expect(await tryInsert(tab, { id: 'too many' })).toMatchObject({ code: 'limit' })
})

test('after 100,000 delivered writes the store is the size of its Replica, and memory has stopped growing', async ({
  open,
}) => {
  const tab = await open(measurable, true)
  await tab.evaluate(() => todos.insert(Array.from({ length: 1000 }, (_, id) => ({ id, text: '' }))).when('settled'))
  // Each round edits 500 rows, and inserts and deletes 250 that have new keys.
  const deliver = (first) =>
    tab.evaluate(async (from) => {
      const settled = (writes) => Promise.all(writes.map((write) => write.when('settled')))
      for (let round = from; round < from + 20; round++) {
        const text = `${round}`.padEnd(100, '.')
        const keys = Array.from({ length: 250 }, (_, n) => `${round} ${n}`)
        const edited = Array.from({ length: 500 }, (_, n) => (round % 2) * 500 + n)
        await settled(edited.map((id) => todos.update(id, (row) => void Object.assign(row, { text }))))
        await settled(keys.map((id) => todos.insert({ id, text })))
        await settled(keys.map((id) => todos.delete(id)))
      }
    }, first)
  const samples = []
  for (let stage = 0; stage < 5; stage++) {
    await deliver(stage * 20)
    const replica = await tab.evaluate(() => JSON.stringify(app.rows()).length)
    await eventually(() => storedBytes(tab)).toBeLessThan(3 * replica)
    samples.push(await memoryOf(tab))
    const sizes = `store ${await storedBytes(tab)} bytes for ${replica} of rows`
    console.log(`${(stage + 1) * 20_000} writes: ${sizes}, ${megabytes(samples[stage])}`)
  }
  const [, settledIn, , , last] = samples
  expect(last.js).toBeLessThan(1.15 * settledIn.js)
  expect(last.wasm).toBeLessThan(1.15 * settledIn.wasm)
})
