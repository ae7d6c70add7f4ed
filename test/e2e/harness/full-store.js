// Fills a store with every kind of operation, by using the built package.
import { compact, untilStored } from './log.js'
import { serveIncrementally } from './rows.js'

const close = (tab) => tab.evaluate(() => outbox.close())

/** A log with no snapshot, and the operations that would soon bring one about: evict, damage and migrate. */
async function makeBob(server, tab) {
  await untilStored(tab, 'Todo e', 'bob')
  server.hold('POST')
  await tab.evaluate(() => {
    const { add } = IDBObjectStore.prototype
    IDBObjectStore.prototype.add = () => {
      IDBObjectStore.prototype.add = add
      throw new DOMException('Full', 'QuotaExceededError')
    }
  })
  await tab.insert({ id: 'old', title: 'Made by version 1' })
  await tab.reaches({ inFlight: 1 })
  await close(tab)
  await tab.evaluate(async () => {
    const [database] = (await app.dump()).filter(({ name }) => name.includes('bob'))
    const [log] = database.stores
    const at = log.records.findLast(({ key }) => typeof key === 'number').key + 1
    log.records.push({ key: at, value: await app.spell({ at }) })
    await app.restore([database])
  })
  server.hold('POST')
  await tab.restart(async () => {
    const migrate = (entry) => ({ ...entry, row: { ...entry.row, migrated: true } })
    await app.start({ user: 'bob', version: 2, migrate })
  })
  await tab.reaches({ inFlight: 1, failed: 1 })
  await close(tab)
}

async function startAnn() {
  const never = () => new Promise(() => {})
  await app.start({ version: 2, source: 'incremental' })
  app.collection('lists', { source: 'manual' })
  app.collection('files', { source: 'manual', handlers: { onBatch: never } })
  app.collection('tags', { source: 'query', handlers: { onInsert() {} } })
  const onMutate = ({ id }) => todos.update(id, (draft) => void Object.assign(draft, { starred: true }))
  globalThis.star = outbox.createOfflineAction({ name: 'star', onMutate, mutationFn: never })
}

/** A snapshot and a log after it. Returns the id of the Flight that the server may have. */
async function makeAnn(server, tab) {
  const refuse = async (key) => {
    server.refuse('PATCH', { status: 412 }) // any other refusal would wait for the writes that hang
    await tab.outcome(await tab.update(key, { title: 'Refused' }))
    return (await tab.entries()).find((entry) => entry.key === key).id
  }
  await tab.evaluate(() => outbox.reset())
  await untilStored(tab, 'Todo e')
  await tab.outcome(await tab.insert({ id: 'temp_list', name: 'Home' }, 'lists'))
  await tab.outcome(await tab.insert({ id: 'temp_tag', name: 'Keyless' }, 'tags'))
  await refuse('a')
  await tab.evaluate((id) => outbox.discard(id), await refuse('b'))
  await tab.evaluate(() => app.insert({ ...app.samples(), id: 'samples' }, 'files'))
  const flight = server.hold('POST /api/todos')
  await tab.insert({ id: 'flown', title: 'Flown' })
  const { key } = await flight.arrived
  await compact(tab)

  server.put('tags', { id: 'temp_tag' })
  await tab.outcome(await tab.insert({ id: 'child', parent: 'temp_tag' }, 'tags'))
  server.put('todos', { id: 'f', title: 'Todo f', _u: 6 })
  await tab.evaluate(() => todos.utils.pull())
  await tab.outcome(await tab.update('c', { title: 'Delivered' }))
  await tab.evaluate((id) => outbox.discard(id), await refuse('b'))
  await tab.evaluate((id) => outbox.retry(id), await refuse('d'))
  await tab.evaluate(() => Promise.all([app.insert({ id: 'cancelled' }), app.delete('cancelled')]))
  await tab.update('flown', { done: true })
  await tab.evaluate(() => app.save(star({ id: 'e', at: new Date(1e12) })))
  await tab.evaluate(() => void outbox.flush().catch(() => {}))
  await tab.reaches({ pending: 2, inFlight: 2, failed: 1 })
  await close(tab)
  return key
}

/** Inserts stay in the air, and each edit meets a conflict. */
async function startCy(options) {
  const never = () => new Promise(() => {})
  await app.start({ user: 'cy', collections: [], ...options })
  const read = (id) => ({ id, title: 'Theirs' })
  const onUpdate = () => Promise.reject(Object.assign(new Error('Changed'), { status: 412 }))
  app.collection('notes', { source: 'manual', handlers: { onInsert: never, onUpdate, read, onConflict: 'merge' } })
}

/** What format 1 lacks: a guest's write, a sign-out, a conflict, a correction, a named key, an undo, a file and an inbox. */
async function makeCy(tab) {
  await tab.restart(startCy, { user: null })
  await tab.insert({ id: 'adopted' }, 'notes')
  await tab.evaluate(async () => {
    await outbox.setUser('cy', { adopt: true })
    await outbox.reset({ keepUnsent: true })
    await outbox.setUser('cy')
  })
  await tab.restart(startCy)
  await tab.evaluate(async () => {
    const lastFailure = async () => (await app.entries()).findLast(({ status }) => status === 'failed')
    await notes.preload()
    app.feed.list([{ id: 'contested', title: 'Original' }])
    await app.outcome(await app.update('contested', { title: 'Mine' }, 'notes'))

    const onMutate = () => notes.insert({ id: 'temp_note' })
    const mutationFn = (_, { alias }) => alias('temp_note', 'named')
    await outbox
      .createOfflineAction({ name: 'name', lane: () => 'own', onMutate, mutationFn })()
      .when('settled')

    const onInsert = ({ row }) =>
      row.corrected ? new Promise(() => {}) : Promise.reject(Object.assign(new Error('No'), { status: 412 }))
    app.collection('forms', { source: 'manual', handlers: { onInsert } })
    await app.outcome(await app.insert({ id: 'form' }, 'forms'))
    await outbox.retry((await lastFailure()).id, { changes: { corrected: true } })

    await app.insert({ id: 'photo', file: new File(['pixels'], 'photo.png', { type: 'image/png' }) }, 'notes')
    const edit = notes.delete('adopted')
    await outbox.saved(edit)
    await outbox.undo(edit)
  })
  await close(tab)
  await tab.restart(async () => {
    await app.start({ user: 'cy', collections: ['notes'], source: 'manual', wait: false, wasm: new Promise(() => {}) })
  })
  await tab.insert({ id: 'early', day: 'Monday' }, 'notes')
}

/** Returns the site's databases as JSON data, and the id of a Flight that the server may have. */
export async function fillStore(server, open) {
  serveIncrementally(server)
  server.serverIds = ['lists']
  server.put('todos', ...[...'abcde'].map((id, at) => ({ id, title: `Todo ${id}`, _u: at + 1 })))
  const tab = await open({ user: 'bob' })
  await makeBob(server, tab)
  await tab.restart(startAnn)
  const flightId = await makeAnn(server, tab)
  await makeCy(tab)
  return { flightId, databases: await tab.evaluate(() => app.dump()) }
}
