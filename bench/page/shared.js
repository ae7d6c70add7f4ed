// What every library's page has in common, so that each does the same work.

export const HANDLER_MS = 20

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms))
export const range = (count, make) => Array.from({ length: count }, (_, at) => make(at))
export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1]
export const wallTime = () => performance.timeOrigin + performance.now()

/** About 100 bytes as JSON, unless `text` is given. */
export function row(at, text = `${at} `.padEnd(45, 'abcdefghij')) {
  return { id: `row-${at}`, text, edits: 0, done: at % 2 === 0 }
}

export function network(online) {
  const listeners = new Set()
  return {
    isOnline: () => online,
    subscribe(listener) {
      listeners.add(listener)
      return () => listeners.delete(listener)
    },
    connect() {
      online = true
      for (const listener of listeners) listener()
    },
  }
}

/** A TanStack source that lists rows once. With none it stands for a server that cannot be reached. */
export function source(id, rows) {
  const sync = ({ begin, write, commit, markReady }) => {
    if (!rows) return
    begin()
    for (const value of rows) write({ type: 'insert', value })
    commit()
    markReady()
  }
  return { id, getKey: (item) => item.id, startSync: true, sync: { sync } }
}

export async function timed(work) {
  const start = performance.now()
  await work()
  return performance.now() - start
}

/** Resolves once a collection's rows pass a test. */
export function untilShown(collection, test) {
  return new Promise((resolve) => {
    const check = () => test() && resolve()
    collection.subscribeChanges(check)
    check()
  })
}

/** Workloads that run on any library's `open`. */
export function workloads(open) {
  const edit = (app, writes, rows) => range(writes, (at) => app.edit(`row-${at % rows}`, at + 1))
  const saveAll = (writes) => Promise.all(writes.map((write) => write.saved))
  return {
    async save({ writes, ...options }) {
      const app = await open({ rows: writes, ...options })
      return timed(() => saveAll(edit(app, writes, writes)))
    },
    async deliver({ writes, rows, ...options }) {
      const app = await open({ rows, ready: true, ...options })
      const made = edit(app, writes, rows)
      await saveAll(made)
      await sleep(100)
      return timed(() => {
        app.connect()
        return app.delivered(made)
      })
    },
    async one(options) {
      const app = await open({ rows: 100, online: true, ready: true, ...options })
      const times = []
      for (let at = 1; at <= 60; at++) {
        times.push(await timed(() => app.delivered([app.edit(`row-${at}`, at)])))
        await sleep(15)
      }
      return median(times)
    },
    async idle(options) {
      globalThis.app = await open({ ready: true, ...options })
    },
    /** Leaves a store as an app would that has been open for a moment. */
    async fill({ rows, writes = 0 }) {
      const app = await open({ rows, ready: true })
      await saveAll(edit(app, writes, rows))
      await sleep(1000 + rows / 25)
      await app.close()
    },
    reopen: ({ writes }) => timed(() => open({ rows: writes, waitUntilEdited: `row-${writes - 1}` })),
    coldStart: ({ rows, writes }) =>
      timed(() => open({ stored: rows, waitUntilEdited: writes && `row-${writes - 1}` })),
  }
}
