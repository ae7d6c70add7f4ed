// What a handler returns or throws is read in the same way whether the Outbox is enabled or not.
import { expect, ONE_VERSION, test } from '../harness/fixtures.js'
import { act } from './support.js'

/** Every handler calls the global `reply`, which a test replaces for each case. */
async function withReplies(enabled) {
  const reply = (...given) => globalThis.reply(...given)
  globalThis.json = (body, status = 200) => new Response(JSON.stringify(body), { status })
  await app.start({ enabled, source: 'manual', collections: [] })
  app.collection('todos', { handlers: { onInsert: reply, onDelete: reply } })
  app.collection('batched', { handlers: { onBatch: reply } })
  globalThis.add = outbox.createOfflineAction({
    name: 'add',
    onMutate: (row) => void todos.insert(row),
    mutationFn: reply,
  })
  await Promise.all([todos.preload(), batched.preload()])
}

const replyWith = (tab, reply) => tab.evaluate(`void (globalThis.reply = ${reply})`)

function summary(outcome) {
  return outcome === 'delivered' ? outcome : `failed ${outcome.cause.status ?? ''}`.trim()
}

/** Each is a reply, and what becomes of its write. */
const FAILURES = [
  [() => ({ error: 'bad' }), 'failed'],
  [() => ({ data: null, error: { message: 'bad', status: 403 } }), 'failed 403'],
  [() => ({ errors: [{ status: '422', title: 'bad' }] }), 'failed 422'],
  [() => ({ errors: { text: ['is too long'] } }), 'failed'],
  [() => ({ data: { add: null }, errors: [{ message: 'bad', extensions: { code: 'FORBIDDEN' } }] }), 'failed 403'],
  [() => ({ ok: false }), 'failed'],
  [() => ({ success: false }), 'failed'],
  [() => ({ status: 400 }), 'failed 400'],
  [() => ({ statusCode: 409, message: 'taken' }), 'failed 409'],
  [() => ({ status: 'fail', data: { text: 'too long' } }), 'failed'],
  [() => ({ id: 7, error: { code: -32602, message: 'bad' } }), 'failed'],
  [({ key }) => ({ jsonrpc: '2.0', id: key, error: { code: -32602, message: 'bad' } }), 'failed'],
  [() => new RangeError('bad'), 'failed'],
  [() => json({ error: 'bad' }), 'failed'],
  [() => json({ message: 'bad' }, 400), 'failed 400'],
  [() => [json({}), json({}, 403)], 'failed 403'],
  [() => [Promise.resolve(json({})), Promise.reject(new Error('bad'))], 'failed'],
  [() => Promise.allSettled([json({}), Promise.reject(json({}, 422))]), 'failed 422'],
  [() => json({ results: [{ status: 201 }, { status: 409 }] }, 207), 'failed 409'],
  [() => ({ results: [{ ok: true }, { status: 422, error: 'bad' }] }), 'failed 422'],
  [({ id, key = id }) => [{ id: key, status: 422, message: 'bad' }], 'failed 422'],
  [() => Promise.reject(undefined), 'failed'],
  [() => Promise.reject('bad'), 'failed'],
  [() => Promise.reject({ code: '23505', message: 'duplicate key', details: null, hint: null }), 'failed 409'],
  [() => Promise.reject(Object.defineProperty(new Error('bad'), 'response', { get: () => missing })), 'failed'],
  [
    () => {
      const error = Object.assign(new Error('bad'), { status: 400, body: { big: 1n } })
      throw Object.assign(error, { cause: error })
    },
    'failed 400',
  ],
]

const NO_FAILURES = [
  () => {},
  () => null,
  () => 'OK',
  () => ({ ok: true }),
  () => ({ error: null }),
  () => ({ errors: [] }),
  () => ({ errors: {} }),
  () => ({ status: 'open' }),
  () => ({ status: 0 }),
  () => ({ ok: true, checks: [{ status: 200 }, { status: 503 }] }),
  () => new Response(null, { status: 204 }),
  () => Promise.allSettled([json({}), 1]),
]

/** Each is a reply to the insert of `{ id, text: 'Milk' }`, and fields of the row that must then show. */
const ROWS = [
  [({ row }) => ({ ...row, error: 'boom', status: 500, ok: false }), { error: 'boom', status: 500 }],
  [({ key }) => ({ id: key, status: 'rejected', reason: 'late' }), { reason: 'late' }],
  [({ key }) => ({ id: key, config: 1, data: 2, status: 500, statusText: '' }), { config: 1 }],
  [({ row }) => ({ ...row, id: 'made', error: 'boom' }), { id: 'made', error: 'boom' }],
  [() => ({ id: 'bare' }), { id: 'bare' }],
  [({ row }) => ({ data: { ...row, via: 'data' } }), { via: 'data' }],
  [({ row }) => ({ id: 'request 1', data: { ...row, via: 'envelope' } }), { via: 'envelope' }],
  [({ row }) => [{ ...row, via: 'list' }], { via: 'list' }],
  [({ row }) => json({ data: [{ ...row, via: 'response' }] }), { via: 'response' }],
  [({ row }) => ({ jsonrpc: '2.0', id: 1, result: { ...row, via: 'rpc' } }), { via: 'rpc' }],
  [({ row }) => ({ add: { ...row, id: 'named' } }), { id: 'named' }],
  [({ key }) => ({ add: { id: key, only: 'part' } }), { text: 'Milk' }],
]

/** Each is a reply to a batch that inserts two rows, of which only the first must fail, with this status. */
const FIRST_FAILS = [
  [
    (writes) =>
      json(
        writes.map(({ key }, at) => ({ id: key, status: at ? 201 : 422 })),
        207,
      ),
    422,
  ],
  [
    ([a, b]) =>
      json(
        {
          items: [
            { ...a.row, error: 'bad' },
            { status: 201, body: b.row },
          ],
        },
        207,
      ),
    undefined,
  ],
  [
    ([a, b]) => [
      { id: a.key, status: 422, error: 'bad' },
      { id: b.key, status: 200 },
    ],
    422,
  ],
  [
    ([a, b]) => [
      { id: a.key, status: 422, message: 'bad' },
      { id: b.key, status: 201 },
    ],
    422,
  ],
  [([a, b]) => [{ id: a.key, statusCode: 422, errors: ['bad'] }, b.row], 422],
  [() => ({ results: [{ status: 422, error: 'bad' }, { ok: true }] }), 422],
  [() => ({ outcomes: [{ ok: false }, { ok: true }] }), undefined],
  [([, b]) => [json({}, 403), json(b.row)], 403],
  [([, b]) => Promise.allSettled([Promise.reject(Object.assign(new Error('bad'), { status: 409 })), b.row]), 409],
  [([, b]) => ({ data: [{ error: { status: 400 } }, b.row] }), 400],
]

for (const enabled of [true, false]) {
  test.describe(`with enabled: ${enabled}`, ONE_VERSION, () => {
    test('a failure fails its write or action, returned or thrown, and nothing else does', async ({ open }) => {
      const tab = await open(withReplies, enabled)
      const cases = [...FAILURES, ...NO_FAILURES.map((reply) => [reply, 'delivered'])]
      for (const [at, [reply, right]] of cases.entries()) {
        await replyWith(tab, reply)
        const outcomes = await tab.evaluate(async (at) => {
          const write = await app.outcome(app.track(todos.insert({ id: `write ${at}` })))
          return [write, await app.outcome(app.track(add({ id: `action ${at}` })))]
        }, at)
        expect.soft(outcomes.map(summary), `${reply}`).toEqual([right, right])
      }
    })

    test('a row is found in its envelope, whatever fields it has', async ({ open }) => {
      const tab = await open(withReplies, enabled)
      for (const [at, [reply, fields]] of ROWS.entries()) {
        await replyWith(tab, reply)
        const id = `row ${at}`
        expect(await tab.outcome(await tab.insert({ id, text: 'Milk' })), `${reply}`).toBe('delivered')
        expect(await tab.rows(), `${reply}`).toContainEqual(expect.objectContaining({ id, ...fields }))
      }
      await replyWith(tab, (row) => [{ ...row, error: 'boom' }])
      expect(await tab.outcome(await act(tab, 'add', { id: 'touched' }))).toBe('delivered')
    })

    test('each item of a batch is judged alone, and a report on a write is not its row', async ({ open }) => {
      const tab = await open(withReplies, enabled)
      const kept = []
      for (const [at, [reply, status]] of FIRST_FAILS.entries()) {
        await replyWith(tab, reply)
        const rows = ['a', 'b'].map((name) => ({ id: `${at}${name}`, text: 'Milk' }))
        const outcome = await tab.outcome(await tab.evaluate((rows) => app.track(batched.insert(rows)), rows))
        expect(outcome, `${reply}`).toMatchObject({ code: 'rejected', cause: { status } })
        kept.push(rows[1])
        await tab.shows(kept, 'batched')
      }
    })

    test('a batch is delivered by an empty list in an envelope, and by rows with a status', async ({ open }) => {
      const tab = await open(withReplies, enabled)
      for (const reply of [
        () => ({ ok: true, data: [] }),
        (writes) => writes.map(({ row }) => ({ ...row, status: 503 })),
      ]) {
        await replyWith(tab, reply)
        const rows = [1, 2].map(() => ({ id: crypto.randomUUID(), text: 'Milk' }))
        const write = await tab.evaluate((rows) => app.track(batched.insert(rows)), rows)
        expect(await tab.outcome(write), `${reply}`).toBe('delivered')
      }
    })

    test('a reply with a key that repeats the payload is what an action made', async ({ open }) => {
      const tab = await open(withReplies, enabled)
      await tab.evaluate(() => {
        const mutationFn = () => globalThis.answer
        const onMutate = () => void todos.insert({ id: crypto.randomUUID() })
        globalThis.withRow = outbox.createOfflineAction({ name: 'withRow', onMutate, mutationFn })
        globalThis.withoutRow = outbox.createOfflineAction({ name: 'withoutRow', onMutate() {}, mutationFn })
      })
      const cases = [
        [{ url: 'x' }, { id: 42, url: 'x', status: 503 }, 'delivered'],
        [{ check: { url: 'x' } }, { id: 42, url: 'x', status: 503 }, 'delivered'],
        ['x', { id: 42, url: 'x', status: 503 }, 'delivered'],
        [{ title: 'x' }, { id: 42, title: 'x', error: 'boom' }, 'delivered'],
        [{ error: 'boom' }, { id: 42, error: 'boom' }, 'delivered'],
        [{ title: 'x' }, { title: 'x', error: 'taken' }, 'failed'],
        [{ id: 42 }, { id: 42, error: 'locked' }, 'failed'],
      ]
      for (const [payload, answer, right] of cases) {
        for (const name of ['withRow', 'withoutRow']) {
          const run = ([name, payload, answer]) => {
            globalThis.answer = answer
            return app.outcome(app.track(globalThis[name](payload)))
          }
          const given = [name, payload, answer]
          expect.soft(summary(await tab.evaluate(run, given)), JSON.stringify(given)).toBe(right)
        }
      }
    })

    test('a batch with too few or too many results fails', async ({ open }) => {
      const tab = await open(withReplies, enabled)
      for (const count of [0, 1, 3]) {
        await replyWith(tab, `() => Array(${count})`)
        const write = await tab.evaluate((n) => app.track(batched.insert([{ id: `a${n}` }, { id: `b${n}` }])), count)
        expect((await tab.outcome(write)).message).toContain(`${count} results for 2 writes`)
      }
      await tab.shows([], 'batched')
    })

    test("a server's 404 or 410 delivers a delete, also in a batch", async ({ open }) => {
      const tab = await open(withReplies, enabled)
      const replies = [
        () => json({ message: 'No such row' }, 404),
        () => Promise.reject(new Response(null, { status: 404 })),
        () => Promise.reject(new Error('Could not delete', { cause: new Response('Gone', { status: 410 }) })),
        () => json({ status: 404, error: 'No such row' }),
      ]
      for (const reply of replies) {
        for (const collection of ['todos', 'batched']) {
          await replyWith(tab, () => {})
          await tab.outcome(await tab.insert({ id: 'a' }, collection))
          await replyWith(tab, collection === 'todos' ? reply : `() => [(${reply})()]`)
          expect(await tab.outcome(await tab.delete('a', collection)), `${reply}`).toBe('delivered')
        }
      }
    })

    test('a getKey that gives anything the same key makes no failure a row', async ({ open }) => {
      const tab = await open(async (enabled) => {
        await app.start({ enabled, source: 'manual', collections: [] })
        const handlers = { onInsert: () => ({ error: 'bad' }) }
        await app.collection('todos', { options: { getKey: () => 'only' }, handlers }).preload()
      }, enabled)
      const write = await tab.evaluate(() => app.track(todos.insert({ theme: 'dark' })))
      expect(await tab.outcome(write)).toMatchObject({ code: 'rejected' })
    })
  })
}

test('a returned outage keeps its writes, beside a refusal too', ONE_VERSION, async ({ open }) => {
  const tab = await open(withReplies, true)
  const inBatch = () => app.save(batched.insert([{ id: crypto.randomUUID() }, { id: crypto.randomUUID() }]))
  const asAction = () => app.save(add({ id: crypto.randomUUID() }))
  const cases = [
    [inBatch, (writes) => Promise.all(writes.map(() => json({}, 503))), 'unreachable'],
    [inBatch, (writes) => Promise.allSettled(writes.map(() => Promise.reject(json({}, 401)))), 'unauthorized'],
    [asAction, () => [json({}, 400), json({}, 503)], 'unreachable'],
    [asAction, () => '<!doctype html><h1>Wi-Fi</h1>', 'unreachable'],
    [asAction, () => ({ error: new TypeError('Load failed') }), 'unreachable'],
    [asAction, () => new TypeError('NetworkError when attempting to fetch resource.'), 'unreachable'],
    [asAction, () => new SyntaxError("JSON Parse error: Unrecognized token '<'"), 'unreachable'],
    [
      asAction,
      () => json({ errors: [{ message: 'No', extensions: { code: 'UNAUTHENTICATED' } }] }, 500),
      'unauthorized',
    ],
  ]
  for (const [start, reply, code] of cases) {
    await replyWith(tab, reply)
    const write = await tab.evaluate(start)
    await expect
      .poll(async () => (await tab.entries())[0], `${reply}`)
      .toMatchObject({ status: 'pending', error: { code } })
    await replyWith(tab, () => {})
    await tab.flush()
    expect(await tab.outcome(write), `${reply}`).toBe('delivered')
  }
})
