import { eventually, expect, ONE_VERSION, openPair, test } from './harness/fixtures.js'
import { compact, untilStored } from './harness/log.js'
import { eggs, milk, pending, SOURCES } from './harness/rows.js'

/** Starts an app whose handlers keep what they are given, in `sent`, and return no row. */
async function startKeeping() {
  globalThis.sent = []
  const keep = ({ key, row, changes }) => void sent.push({ key, value: row ?? changes })
  await app.start({ source: 'manual', handlers: { onInsert: keep, onUpdate: keep, onDelete: keep } })
}

const spellRow = (tab, key) => tab.evaluate((id) => todos.has(id) && app.spell(app.plain(todos.get(id))), key)
const spellSamples = (tab, extra) => tab.evaluate((fields) => app.spell({ ...app.samples(), ...fields }), extra)

test('every kind of value comes back: in other tabs, after a reload, and in the handler', {
  tag: '@any-store',
}, async ({ open, setOffline }) => {
  const [one, two] = await openPair(open, startKeeping)
  await setOffline(true)
  await two.evaluate(() => app.insert({ ...app.samples(), id: 'a' }))
  const expected = await spellSamples(one, { id: 'a' })
  expect(await spellRow(two, 'a')).toEqual(expected)
  await eventually(() => spellRow(one, 'a')).toEqual(expected)
  await two.close()
  await one.restart()
  expect(await spellRow(one, 'a')).toEqual(expected)

  await setOffline(false)
  await one.flush()
  expect(await one.evaluate(() => app.spell(sent[0].value))).toEqual(expected)
  await one.restart()
  expect(await spellRow(one, 'a')).toEqual(expected)
})

test('every kind of value can be set by an update, and stays through the next', async ({ open, setOffline }) => {
  const tab = await open(startKeeping)
  await tab.outcome(await tab.insert({ id: 'a', missing: 'To be removed' }))
  await setOffline(true)
  await tab.evaluate(async () => {
    // A draft is TanStack's proxy, on which `__proto__` cannot be assigned.
    const { ['__proto__']: _, ...changes } = app.samples()
    await app.update('a', changes)
    await app.update('a', { done: true })
    await app.save(todos.update('a', (draft) => void draft.set.add('c')))
  })
  const expected = (fields) =>
    tab.evaluate((extra) => {
      const { ['__proto__']: _, ...values } = app.samples()
      return app.spell({ ...values, set: values.set.add('c'), done: true, ...extra })
    }, fields)
  await tab.restart()
  expect(await spellRow(tab, 'a')).toEqual(await expected({ id: 'a' }))
  await setOffline(false)
  await tab.flush()
  expect(await tab.evaluate(() => app.spell(sent[0].value))).toEqual(await expected({}))
})

test("an update keeps a row's Blobs, and sends only what changed", async ({ open, setOffline }) => {
  const tab = await open(startKeeping)
  await tab.evaluate(() => {
    const [cover, ...photos] = ['Cover', 'One', 'Two'].map((text) => new Blob([text]))
    return todos.insert({ id: 'a', cover, photos }).when('settled').then(Boolean)
  })
  await tab.restart()
  await setOffline(true)
  await tab.evaluate(() => {
    const swap = ({ photos }) => {
      photos.shift()
      photos.push(new Blob(['Three']))
    }
    return app.save(todos.update('a', swap))
  })
  const texts = () => Promise.all([todos.get('a').cover, ...todos.get('a').photos].map((blob) => blob.text?.()))
  expect(await tab.evaluate(texts)).toEqual(['Cover', 'Two', 'Three'])
  await setOffline(false)
  await tab.flush()
  expect(await tab.evaluate(() => Object.keys(sent[0].value))).toEqual(['photos'])
})

test("every kind of value in a source's rows comes back from a snapshot", ONE_VERSION, async ({ open }) => {
  const tab = await open(startKeeping)
  await tab.evaluate(() => app.feed.list([{ ...app.samples(), id: 'a' }]))
  await untilStored(tab, 'a field')
  await compact(tab)
  await tab.restart()
  expect(await spellRow(tab, 'a')).toEqual(await spellSamples(tab, { id: 'a' }))
})

test("a source's change to any kind of value is noticed", async ({ open }) => {
  const tab = await open(startKeeping)
  const missed = await tab.evaluate(async () => {
    const pairs = {
      blob: [new Blob(['one']), new Blob(['two'])],
      buffer: [new Uint8Array([1]).buffer, new Uint8Array([2]).buffer],
      bytes: [new Uint8Array([1]), new Uint8Array([2])],
      view: [new DataView(new Uint8Array([1]).buffer), new DataView(new Uint8Array([2]).buffer)],
      map: [new Map([[1, 1]]), new Map([[1, 2]])],
      set: [new Set([{ a: 1 }]), new Set([{ a: 2 }])],
      date: [new Date(1), new Date(2)],
      kind: [{}, []],
    }
    const missed = []
    for (const [id, values] of Object.entries(pairs)) {
      for (const value of values) app.feed.list([{ id, value }])
      const [shown, wanted] = [await app.spell(todos.get(id).value), await app.spell(values[1])]
      if (JSON.stringify(shown) !== JSON.stringify(wanted)) missed.push(id)
    }
    return missed
  })
  expect(missed).toEqual([])
})

test('keys and collection ids of any spelling stay apart', { tag: '@any-store' }, async ({ open, setOffline }) => {
  const keys = [1, '1', '"1"', 0, '', 1.5, -1, 1e21, '__proto__', 'a\u001fb', '🙂', 'x'.repeat(999), 'x'.repeat(1000)]
  const collections = ['todos', 'to"dos\u001f 🙂']
  const setup = async (collections) => {
    globalThis.sent = []
    await app.start({ source: 'manual', collections, handlers: { onInsert: ({ key }) => void sent.push(key) } })
  }
  const tab = await open(setup, collections)
  await setOffline(true)
  for (const id of collections)
    await tab.insert(
      keys.map((key, at) => ({ id: key, at, of: id })),
      id,
    )
  await tab.restart()
  for (const id of collections) {
    const rows = (await tab.rows(id)).sort((a, b) => a.at - b.at)
    expect(rows).toEqual(keys.map((key, at) => pending({ id: key, at, of: id })))
  }
  await setOffline(false)
  await tab.flush()
  const sent = await tab.evaluate(() => sent)
  expect([sent.length, new Set(sent)]).toEqual([keys.length * 2, new Set(keys)])
})

test('a value that would not survive is refused at the write, naming the field', async ({ server, open }) => {
  server.put('todos', milk)
  const tab = await open()
  const errors = await tab.evaluate(async () => {
    class Money {}
    class Tags extends Array {}
    const refusal = (write) => write.then(() => 'saved', app.describe)
    const insert = (fields) => refusal(app.insert({ id: 'b', ...fields }))
    return [
      await insert({ onDone() {} }),
      await insert({ price: { parts: [1, new Money()] } }),
      await insert({ byName: new Map([['x', Symbol()]]) }),
      await insert({ link: new URL(location) }),
      await insert({ tags: new Tags() }),
      await refusal(app.update('a', { onDone() {} })),
      await refusal(app.update('a', { price: new Money() })),
      await refusal(app.save(todos.insert([{ id: 'fine' }, { id: 'bad', node: document.body }]))),
    ]
  })
  const invalid = (pattern) => ({ name: 'OutboxError', code: 'invalid', message: expect.stringMatching(pattern) })
  expect(errors).toMatchObject(
    [
      /row\.onDone is a function/,
      /row\.price\.parts\.1 .*Money/,
      /row\.byName.* is a symbol/,
      /row\.link .*URL/,
      /row\.tags .*Tags/,
      /changes\.onDone is a function/,
      /changes\.price .*Money/,
      /row\.node .*HTMLBodyElement/,
    ].map(invalid),
  )
  await tab.flush()
  expect([await tab.rows(), server.writes]).toEqual([[milk], []])
})

test("a write is a snapshot: changing the caller's object afterwards changes nothing", async ({ server, open }) => {
  const tab = await open()
  await tab.evaluate(async () => {
    const row = { id: 'a', tags: ['first'] }
    const saved = app.insert(row)
    row.tags.push('afterwards')
    await saved
  })
  await tab.flush()
  expect(server.rows()).toEqual([{ id: 'a', tags: ['first'] }])
  expect(await tab.rows()).toEqual(server.rows())
})

test("a source's class instances are shown, and not stored as something else", ONE_VERSION, async ({ open }) => {
  const tab = await open({ source: 'manual' })
  const warning = tab.waitForEvent('console', (message) => message.type() === 'warning')
  await tab.evaluate((row) => app.feed.list([{ id: 'a', link: new URL('https://example.test/') }, row]), eggs)
  expect(await tab.evaluate(() => todos.get('a').link instanceof URL)).toBe(true)
  expect((await warning).text()).toContain('not kept offline')
  await untilStored(tab, 'Eggs')
  await tab.restart()
  expect(await tab.rows()).toEqual([eggs])
})

for (const framework of ['vue', 'svelte']) {
  test(`${framework}'s reactive state is stored as its plain data`, async ({ open, setOffline }) => {
    const tab = await open(startKeeping)
    await setOffline(true)
    const data = { tags: ['a', { deep: [1] }], due: new Date(5), seen: new Set([{ by: 'Bob' }]) }
    const wasProxy = await tab.evaluate(async (framework) => {
      const { reactive, proxy = reactive } = await app.load(framework)
      const data = () => ({ tags: ['a', { deep: [1] }], due: new Date(5), seen: new Set([{ by: 'Bob' }]) })
      const [row, form] = [proxy({ id: 'a', ...data() }), proxy(data())]
      await app.insert(row)
      await app.insert({ id: 'b' })
      await app.update('b', form)
      row.tags.push('afterwards')
      form.tags.push('afterwards')
      try {
        return !structuredClone(row)
      } catch {
        return true
      }
    }, framework)
    expect(wasProxy).toBe(true)
    const shown = () => tab.evaluate(() => app.rows().map((row) => ({ ...row, seen: [...row.seen] })))
    const rows = ['a', 'b'].map((id) => pending({ id, ...data, seen: [...data.seen] }))
    expect(await shown()).toEqual(rows)
    await tab.restart()
    expect(await shown()).toEqual(rows)
  })
}

for (const [library, source] of [
  ['zod', SOURCES[0]],
  ['valibot', SOURCES[1]],
]) {
  test(`a strict ${library} schema's defaults and transforms run once (${source})`, async ({
    server,
    open,
    setOffline,
  }) => {
    const setup = async ([library, source]) => {
      const lib = await app.load(library)
      const mark = (title) => `${title}!`
      const stamp = () => crypto.randomUUID()
      const schema = lib.strictObject({
        id: lib.string(),
        title: lib.pipe(lib.string(), lib.transform(mark)),
        stamp: library === 'zod' ? lib.string().default(stamp) : lib.optional(lib.string(), stamp),
        done: lib.optional(lib.boolean()),
      })
      await app.start({ collections: [] })
      await app.collection('todos', { source, options: { schema } }).preload()
    }
    const [one, two] = await openPair(open, setup, [library, source])
    await setOffline(true)
    await one.insert(milk)
    const [{ stamp }] = await one.rows()
    const row = { id: 'a', title: 'Milk!', stamp: expect.stringMatching(/^[\da-f-]{36}$/) }
    await two.shows([pending(row)])
    await two.update('a', { done: true })
    await expect(two.update('a', { done: 'yes' })).rejects.toThrow(/validation failed/i)
    await one.restart()
    expect(await one.rows()).toEqual([pending(row, { stamp, done: true })])

    await setOffline(false)
    await one.flush()
    expect(server.rows()).toEqual([{ ...row, stamp, done: true }])
    for (const tab of [one, two]) await tab.shows(server.rows())
    expect(await one.outcome(await one.update('a', { title: 'Tea' }))).toBe('delivered')
    await two.shows([{ id: 'a', title: 'Tea!', stamp, done: true }])
  })
}
