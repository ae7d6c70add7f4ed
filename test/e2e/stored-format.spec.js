// Every release must open the stores in test/fixtures. They are never made again.
import { readFileSync } from 'node:fs'
import { eventually, expect, ONE_VERSION, test } from './harness/fixtures.js'
import { isPacked, kindsIn, unpack } from './harness/format.js'
import { fillStore } from './harness/full-store.js'
import { pending, serveIncrementally, summary } from './harness/rows.js'

const fixtureOf = (format) => JSON.parse(readFileSync(new URL(`../fixtures/format-${format}.json`, import.meta.url)))

async function openRestored(open, format, setup) {
  const tab = await open((stored) => app.restore(stored), fixtureOf(format).databases)
  await tab.restart(setup)
  return tab
}

function expectEveryKind(stored, format) {
  const records = stored.flatMap(({ stores }) => stores.find(({ name }) => name === 'log')?.records ?? [])
  const kinds = new Set(records.filter(isPacked).flatMap((record) => kindsIn(record, format)))
  const upTo = (length) => Array.from({ length }, (_, at) => at + 1)
  // Format 2 writes neither 11 nor 18. A snapshot replaces 22, 26 and 29 at once, and 23 takes hundreds of subsets.
  const unwritten = [11, 18, 22, 23, 26, 29]
  const expected = format === 1 ? upTo(18) : [...upTo(36), 40].filter((kind) => !unwritten.includes(kind))
  expect([...kinds].sort((a, b) => a - b)).toEqual(expected)
}

test('a new store is laid out as docs/stored-format.md says', ONE_VERSION, async ({ server, open }) => {
  expectEveryKind((await fillStore(server, open)).databases, 2)
})

for (const format of [1, 2])
  test.describe(`a store of format ${format}`, ONE_VERSION, () => {
    const { flightId, databases } = fixtureOf(format)

    test('is laid out as docs/stored-format.md says, and has every kind of operation', () => {
      expectEveryKind(databases, format)
    })

    test('gives back its rows, cursor, Entries, sealed Flight and alias', async ({ server, open }) => {
      serveIncrementally(server)
      server.setDown(true)
      const tab = await openRestored(open, format, async () => {
        const gate = new Promise((resolve) => {
          globalThis.letFilesGo = resolve
        })
        await app.start({ version: 2, source: 'incremental' })
        app.collection('lists', { source: 'manual' })
        await app.collection('files', { source: 'manual', handlers: { onBatch: () => gate } }).preload()
      })
      const todo = (id, _u, changes) => ({ id, title: `Todo ${id}`, _u, ...changes })
      const flown = { id: 'flown', title: 'Flown' }
      expect(await tab.rows()).toEqual([
        todo('a', 1),
        todo('b', 2),
        todo('c', 3, { title: 'Delivered' }),
        todo('d', 4, { title: 'Refused' }),
        pending(todo('e', 5), { starred: true }),
        todo('f', 6),
        pending(flown, { done: true }),
      ])
      expect(await tab.rows('lists')).toEqual([{ id: 1001, name: 'Home' }])
      const [stored, samples] = await tab.evaluate(() =>
        Promise.all([app.plain(files.get('samples')), { ...app.samples(), id: 'samples' }].map(app.spell)),
      )
      expect(stored).toEqual(samples)
      const error = { code: 'rejected', status: format === 1 ? 422 : 412, body: { message: 'Refused' } }
      const entries = await tab.evaluate(async () =>
        (await app.entries()).map((entry) => ({ ...entry, row: undefined })),
      )
      expect(entries).toMatchObject([
        { status: 'failed', key: 'a', changes: { title: 'Refused' }, attempts: 1, error },
        { collection: 'files', op: 'insert' },
        { key: 'flown', op: 'insert' },
        { key: 'flown', op: 'update' },
        { status: 'pending', action: 'star', payload: { id: 'e', at: new Date(1e12) } },
      ])

      server.setDown(false)
      await tab.insert({ id: 'new', list: 'temp_list' })
      const payload = await tab.evaluate(async () => {
        let sent
        const mutationFn = (given) => {
          sent = given
        }
        outbox.createOfflineAction({ name: 'star', onMutate() {}, mutationFn })
        letFilesGo()
        await outbox.flush()
        return sent
      })
      expect(payload).toEqual({ id: 'e', at: new Date(1e12) })
      expect(server.rows()).toEqual([
        { ...flown, done: true },
        { id: 'new', list: 1001 },
      ])
      const inserts = server.writes.filter(({ body }) => body.id === 'flown')
      expect(inserts).toMatchObject(inserts.map(() => ({ key: flightId, body: flown })))
      expect(new Set(server.received('GET').map(({ query }) => query.after))).toEqual(new Set(['6']))
    })

    test('gives back a migrated Entry, and the report of a damaged record', async ({ server, open }) => {
      const tab = await openRestored(open, format, { user: 'bob', version: 2 })
      await tab.flush()
      expect(summary(server.writes)).toEqual([
        ['POST /api/todos', { id: 'old', title: 'Made by version 1', migrated: true }],
      ])
      expect(await tab.entries()).toMatchObject([{ status: 'failed', error: { code: 'storage' } }])
    })
  })

test(
  'a store of format 1 keeps its rows and cursor through the compaction that rewrites it',
  ONE_VERSION,
  async ({ server, open }) => {
    serveIncrementally(server)
    server.setDown(true)
    const setup = { version: 2, source: 'incremental' }
    const tab = await openRestored(open, 1, setup)
    const rows = await tab.rows()
    await tab.evaluate(async () => {
      const notes = app.collection('notes', { source: 'manual' })
      const ids = Array.from({ length: 100 }, (_, at) => `note-${at}`)
      await Promise.all([notes.insert(ids.map((id) => ({ id }))), notes.delete(ids)].map(app.save))
    })
    const formats = async () => {
      const [log] = (await tab.evaluate(() => app.dump())).find(({ name }) => name.includes('ann')).stores
      return new Set(log.records.filter(isPacked).map(({ value }) => unpack(value).head[2]))
    }
    await tab.evaluate(() => outbox.close())
    await tab.restart({ ...setup, collections: [] })
    await tab.evaluate(() => void app.collection('notes', { source: 'manual' }))
    await eventually(formats).toEqual(new Set([2]))
    await tab.restart(setup)
    expect(await tab.rows()).toEqual(rows)
    expect(new Set(server.received('GET').map(({ query }) => query.after))).toEqual(new Set(['6']))
  },
)

test(
  'a store of format 2 gives back its conflict, correction, named key, file and inbox',
  ONE_VERSION,
  async ({ server, open }) => {
    const tab = await openRestored(open, 2, { user: 'cy', collections: [] })
    const conflict = { original: { title: 'Original' }, theirs: { title: 'Theirs' }, fields: ['title'] }
    const found = await tab.evaluate(async () => {
      const entries = await app.entries()
      const { file } = entries.find(({ key }) => key === 'photo').row
      const onInsert = ({ collection, row, request }) =>
        request('POST', `/api/${collection}`, { ...row, file: row.file?.size })
      const collections = ['notes', 'forms'].map((id) =>
        app.collection(id, { source: 'manual', handlers: { onInsert } }),
      )
      await Promise.all(collections.map((collection) => collection.preload()))
      await outbox.flush()
      return {
        failed: entries.filter(({ status }) => status === 'failed'),
        file: [file.name, await file.text()],
        key: notes.utils.currentKey('temp_note'),
      }
    })
    expect(found).toMatchObject({
      failed: [{ key: 'contested', changes: { title: 'Mine' }, conflict }],
      file: ['photo.png', 'pixels'],
      key: 'named',
    })
    expect(
      server
        .rows('notes')
        .map(({ id }) => id)
        .sort(),
    ).toEqual(['adopted', 'early', 'photo'])
    expect(server.rows('forms')).toEqual([{ id: 'form', corrected: true }])
  },
)
