import { expect, ONE_VERSION, test } from '../harness/fixtures.js'

/** The handler throws or returns the global `failure`, and `classify` answers with its `says`. */
async function withClassify(enabled) {
  globalThis.given = []
  const classify = (error) => {
    given.push(error === failure)
    if (error.says === 'throw') throw new Error('A bug in classify')
    return error.says
  }
  const onInsert = () => (failure?.thrown ? Promise.reject(failure) : failure)
  await app.start({ enabled, source: 'manual', classify, handlers: { onInsert } })
}

function insertWith(tab, failure) {
  return tab.evaluate((failure) => {
    globalThis.failure = failure
    return app.track(todos.insert({ id: crypto.randomUUID() }))
  }, failure)
}

for (const enabled of [true, false]) {
  test.describe(`classify with enabled: ${enabled}`, ONE_VERSION, () => {
    test('gets the very failure, thrown or returned, and overrides the rules', async ({ open }) => {
      const tab = await open(withClassify, enabled)
      const outcomeOf = async (failure) => tab.outcome(await insertWith(tab, failure))
      for (const thrown of [true, false]) {
        expect(await outcomeOf({ thrown, status: 409, says: 'delivered' })).toBe('delivered')
        expect(await outcomeOf({ thrown, status: 503, says: 'refused' })).toMatchObject({ cause: { status: 503 } })
        expect(await outcomeOf({ thrown, status: 400 })).toMatchObject({ cause: { status: 400 } })
      }
      expect(await outcomeOf({ ok: true, says: 'refused' })).toBe('delivered')
      expect(await tab.evaluate(() => given)).toEqual(Array(6).fill(true))
    })

    test('is reported if it throws or talks nonsense, and the rules apply', async ({ open, pageErrors }) => {
      const tab = await open(withClassify, enabled)
      for (const says of ['throw', 'retry']) {
        expect(await tab.outcome(await insertWith(tab, { status: 400, says }))).toMatchObject({ code: 'rejected' })
      }
      await expect.poll(() => pageErrors.length).toBe(2)
      expect(pageErrors.splice(0).map(({ message }) => message)).toEqual([
        'A bug in classify',
        expect.stringContaining('classify returned retry'),
      ])
    })
  })
}

test('classify keeps a write that the rules would refuse', ONE_VERSION, async ({ open }) => {
  const tab = await open(withClassify, true)
  for (const says of ['unreachable', 'unauthorized']) {
    const write = await insertWith(tab, { status: 403, says })
    await tab.reaches({ blocked: says, failed: 0 })
    await tab.evaluate(() => {
      globalThis.failure = undefined
      return outbox.flush()
    })
    expect(await tab.outcome(write)).toBe('delivered')
  }
})
