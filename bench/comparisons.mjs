// Each comparison measures `ours` and its rivals in turn, in milliseconds unless it names a unit.
// A floor is no rival: it shows what TanStack DB and IndexedDB cost on their own.
import { median, sleep } from './page/shared.js'

const OFFLINE = 'offline-transactions'

export function comparisons(rig, sqlite) {
  const run = (library, name, options, tabOptions) => async () =>
    (await rig.tab(library, tabOptions)).run(name, options)
  const each = (libraries, measure) =>
    Object.fromEntries(['ours', ...libraries].map((library) => [library, measure(library)]))
  const same = (libraries, name, options) => each(libraries, (library) => run(library, name, options))

  async function prepared(library, job, tabOptions) {
    const first = await rig.tab(library, tabOptions)
    await first.run(...job)
    await sleep(500)
    await first.page.close()
  }
  /** Prepares a store in one page, and times the next page from its first call of the library. */
  const afterRestart = (library, prepare, job) => async () => {
    await prepared(library, prepare)
    return (await rig.tab(library, { job })).result()
  }
  const coldStart = (options) =>
    each(['rxdb'], (library) => afterRestart(library, ['fill', options], ['coldStart', options]))
  const subsetAmong = (size) => async () => {
    await prepared('ours', ['storeSubsets', { size }])
    const times = []
    while (times.length < 7) {
      const tab = await rig.tab('ours', { job: ['openSubset'] })
      times.push(await tab.result())
      await tab.page.close()
    }
    return median(times)
  }

  const besideUnwrapped = (measure) => ({
    ours: () => measure({}),
    unwrapped: () => measure({ unwrapped: true }),
  })
  async function memoryWithRows(options) {
    const tab = await rig.tab('ours')
    await tab.run('firstVisit', { size: 100_000, ...options })
    await tab.run('comeToRest')
    return tab.megabytes()
  }
  async function slowedVisit(options) {
    const tab = await rig.tab('ours')
    await tab.slowDown(4)
    return tab.longestTask('visitTask', { size: 10_000, ...options })
  }

  const fromFollower = (library, options) => async () => {
    await (await rig.tab(library)).run('idle', { rows: 100, online: true, ...options })
    return run(library, 'one', options)()
  }

  /** Closes the tab that holds a lock, and times the next holder from the first one's pagehide. */
  async function handOver(hold, wait, took) {
    const [first, second] = [await rig.tab('ours'), await rig.tab('ours')]
    await first.run('noteClosing')
    await hold(first)
    await wait(second)
    await first.page.close()
    return (await second.run(took)) - (await second.run('closedAt'))
  }
  const nextLeader = () =>
    handOver(
      (tab) => tab.run('idle', { rows: 10 }),
      async (tab) => {
        await tab.run('idle', { rows: 10, online: true })
        await tab.run('saveInOpenTab', { writes: 2 })
        await sleep(50)
      },
      'firstRequest',
    )
  async function bareHandOver() {
    const lock = (tab) => tab.run('bareLock').then(() => sleep(100))
    return 2 * (await handOver(lock, lock, 'lockGrantedAt')) + (await run('ours', 'strictCommit')())
  }

  const onSqlite = (name) => async () =>
    run('ours', name, { writes: 1000, store: 'sqlite', ready: true }, await sqlite.tabOptions())()
  const overHttp = (scheme) => run('ours', 'deliver', { writes: 500, rows: 500, url: '/rows' }, { scheme })
  const longestTask = (title, name, options, prepare) => ({
    name: `Longest task, ${title}`,
    runs: 1,
    async ours() {
      const tabOptions = options?.store === 'sqlite' ? await sqlite.relayedTabOptions() : {}
      if (prepare) await prepared('ours', prepare, tabOptions)
      return (await rig.tab('ours', tabOptions)).longestTask(name, { size: 10_000, ...options })
    },
  })

  return [
    {
      name: '1,000 offline writes, until saved',
      ...same([OFFLINE, 'rxdb', 'floor'], 'save', { writes: 1000 }),
    },
    {
      name: '5,000 offline writes, until saved',
      ...same([OFFLINE, 'rxdb', 'floor'], 'save', { writes: 5000 }),
    },
    {
      name: '1,000 offline writes, until saved, once the wasm is up',
      ...same(['rxdb'], 'save', { writes: 1000, ready: true }),
    },
    {
      name: '500 rows delivered, a request each',
      ...same([OFFLINE], 'deliver', { writes: 500, rows: 500 }),
    },
    {
      name: '1,000 edits of 10 rows delivered',
      ...same([OFFLINE], 'deliver', { writes: 1000, rows: 10 }),
    },
    {
      name: '1,000 rows delivered in batches of 100',
      ...same(['rxdb'], 'deliver', { writes: 1000, rows: 1000, batch: 100 }),
    },
    {
      name: 'One write online, in the leader',
      ...same([OFFLINE, 'floor'], 'one'),
      'floor with checks': run('floor', 'one', { checked: true }),
    },
    {
      name: 'One write online, in a follower',
      ...same([OFFLINE], 'one'),
      ...each(['floor'], fromFollower),
      'floor with checks': fromFollower('floor', { checked: true }),
    },
    {
      name: 'Reload with 5,000 unsent writes, until on screen',
      ...each([OFFLINE], (library) => afterRestart(library, ['save', { writes: 5000 }], ['reopen', { writes: 5000 }])),
    },
    { name: 'Cold start with 1,000 stored rows', ...coldStart({ rows: 1000 }) },
    { name: 'Cold start with 1,000 stored rows and 10 unsent writes', ...coldStart({ rows: 1000, writes: 10 }) },
    { name: 'Cold start with 50,000 stored rows', ...coldStart({ rows: 50_000 }) },
    {
      name: 'One 200-row subset, with 60,000 rows stored',
      runs: 1,
      ours: subsetAmong(60_000),
      'with 200 stored': subsetAmong(200),
    },
    {
      name: 'First visit with 200,000 rows in 20 collections, until shown',
      ...besideUnwrapped((options) => run('ours', 'firstVisit', { size: 200_000, collections: 20, ...options })()),
    },
    { name: 'Memory with 100,000 rows', unit: 'MB', runs: 1, ...besideUnwrapped(memoryWithRows) },
    { name: 'Longest task with 10,000 rows, CPU slowed 4x', runs: 3, ...besideUnwrapped(slowedVisit) },
    {
      name: "The leader closes, until the next one's first request",
      ours: nextLeader,
      '2 bare hand-overs + 1 commit': bareHandOver,
    },
    {
      name: 'One keystroke saved, with 50,000 Entries waiting',
      ours: run('ours', 'keystroke', { size: 50_000 }),
      'none waiting': run('ours', 'keystroke', { size: 0 }),
    },
    {
      name: '1,000 conflicts merged and delivered',
      ours: run('ours', 'conflicts', { size: 1000, merge: true }),
      'no onConflict': run('ours', 'conflicts', { size: 1000 }),
    },
    {
      name: '1,000 badges over 50,000 Entries',
      ours: run('ours', 'badges', { size: 50_000 }),
      'over 1,000': run('ours', 'badges', { size: 1000 }),
    },
    {
      name: '1,000 writes saved on SQLite',
      ours: onSqlite('save'),
      IndexedDB: run('ours', 'save', { writes: 1000, ready: true }),
    },
    {
      name: '1,000 writes saved on SQLite, grouped',
      ours: onSqlite('save'),
      'a transaction each': onSqlite('saveOneByOne'),
    },
    { name: '500 rows delivered over HTTP/2', ours: overHttp('https'), 'HTTP/1.1': overHttp('http') },
    longestTask('draining 10,000 updates', 'drainTask'),
    longestTask('draining 10,000 edits of one row', 'drainTask', { rows: 1 }),
    longestTask('draining 10,000 deletes', 'deletes', { until: 'watched' }),
    longestTask('draining 10,000 actions', 'actions', { until: 'watched' }),
    longestTask('draining 10,000 inserts with temp ids', 'import', { until: 'watched' }),
    longestTask('draining 10,000 inserts in batches, answered at once', 'batches', { until: 'watched' }),
    longestTask('draining 10,000 updates on SQLite', 'drainTask', { store: 'sqlite' }),
    longestTask('starting with 10,000 updates', 'startTask', {}, ['save', { writes: 10_000, ready: true }]),
    longestTask('starting with 10,000 saved one by one', 'startTask', {}, ['saveOneByOne', { writes: 10_000 }]),
    longestTask('starting with 10,000 from one transaction', 'startTask', { id: 'items' }, [
      'import',
      { size: 10_000, until: 'saved' },
    ]),
  ]
}
