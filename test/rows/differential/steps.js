// What can happen in a run. A step does it, and says what it did. If it cannot be done now, it returns nothing.
import { ALWAYS, eventually, expect } from '../support/fixtures.js'
import { applyWrites, select, withUnsent } from './model.js'

const json = JSON.stringify

function onScreen(run) {
  const shown = run.seen.views.flatMap(({ rows }) => rows.map(({ id }) => id))
  return run.rows.filter(({ id }) => shown.includes(id))
}

/** Another device's change. A row with unsent writes keeps its place, and only its other fields change. */
function changeServer(run, rows = run.pick([onScreen(run), run.rows]), ways = ['add', 'edit', 'move', 'remove']) {
  const { server, table, pick } = run
  const row = pick(rows) ?? pick(run.rows)
  const how = run.isWritten(row) ? 'edit' : pick(ways)
  if (how === 'remove') {
    server.remove(table, row.id)
    return `the server removes ${row.id}`
  }
  const changed = {
    add: () => run.newRow(),
    edit: () => ({ ...row, note: run.word('note') }),
    move: () => ({ ...row, rank: run.rank(), list: pick(['home', 'work']) }),
  }[how]()
  server.put(table, changed)
  return `the server stores ${json(changed)}`
}

/** A row of the server's that both sides show. */
function shownRow(run) {
  const rows = run.views.flatMap((view, at) => withUnsent(run.seen.views[at], view, run.unsent).rows)
  return run.pick(rows.filter((row) => run.rows.some(({ id }) => id === row.id)))
}

async function write(run, unsent, ...given) {
  if (run.wrapped) await run.tab[unsent.op](...given)
  run.unsent.push(unsent)
  return `unsent: ${json(unsent)}`
}

function failReads(run, status) {
  return run.server.refuse(`GET /api/${run.table}`, { status, ...ALWAYS })
}

export const STEPS = {
  async open(run) {
    if (run.views.length === 3) return
    const view = run.kind.view(run.pick)
    run.views.push(view)
    await run.call('open', view)
    return `open ${json(view)}`
  },

  async close(run) {
    if (run.views.length === 1) return
    const at = run.pick([...run.views.keys()])
    run.views.splice(at, 1)
    await run.call('close', at)
    return `close view ${at}`
  },

  async more(run) {
    const at = run.pick([...run.views.keys()])
    if (!run.seen.views[at].hasNextPage) return
    run.views[at].pages = (run.views[at].pages ?? 1) + 1
    run.outcomes = await run.call('more', at)
    return `next page of view ${at}`
  },

  async change(run) {
    const change = changeServer(run)
    run.outcomes = await run.refetch()
    return change
  },

  async reload(run) {
    const changes = []
    const unwritten = onScreen(run).filter((row) => !run.isWritten(row))
    await run.reload(() => {
      // The stored copy is then out of date where it shows.
      changes.push(changeServer(run, unwritten, ['remove']))
      changes.push(changeServer(run))
    })
    return `reload, and meanwhile ${changes.join(', and ')}`
  },

  insert(run) {
    const fields = run.newRow('work')
    return write(run, { op: 'insert', id: fields.id, fields }, fields)
  },

  update(run) {
    const row = shownRow(run)
    const fields = { title: run.word('mine') }
    return row && write(run, { op: 'update', id: row.id, fields }, row.id, fields)
  },

  delete(run) {
    const row = shownRow(run)
    return row && write(run, { op: 'delete', id: row.id }, row.id)
  },

  async deliver(run) {
    const { server, table, unsent } = run
    if (!unsent.length) return
    const after = applyWrites(run.rows, unsent)
    if (run.wrapped) await run.call('deliver')
    else {
      server.put(table, ...after.filter((row) => run.isWritten(row)))
      for (const { id } of unsent.filter(({ op }) => op === 'delete')) server.remove(table, id)
    }
    expect(run.rows).toEqual(select(after, {}))
    run.unsent = []
    run.outcomes = await run.refetch()
    return 'deliver the unsent writes'
  },

  /** The wrapped side may hide an outage, so the two are compared once it is over. */
  async outage(run) {
    const recover = failReads(run, 503)
    const change = changeServer(run)
    await run.refetch()
    recover()
    run.outcomes = await run.refetch()
    return `a refetch gets 503, ${change}, and the next refetch works`
  },

  async refusal(run) {
    const recover = failReads(run, 403)
    run.outcomes = await run.refetch({ throwOnError: true })
    await run.compare()
    recover()
    run.outcomes = await run.refetch()
    return 'a refetch gets 403, and the next one works'
  },

  async disconnect(run) {
    const { server } = run
    const before = server.requests.length
    server.setDown(true)
    const change = changeServer(run)
    await eventually(() => server.requests.length).toBeGreaterThan(before)
    server.setDown(false)
    return `the stream breaks, and ${change}`
  },

  expire(run) {
    run.shape.expire()
    return `the shape expires, and ${changeServer(run)}`
  },

  /** News that the app got by another way, such as a socket. */
  async util(run) {
    const { server, table, pick } = run
    const row = pick(run.rows)
    const name = pick(['writeInsert', 'writeUpdate', 'writeUpsert', 'writeDelete'])
    if (name === 'writeDelete' && run.isWritten(row)) return
    const note = run.word('note')
    const stored = name === 'writeInsert' ? run.newRow() : { ...row, note }
    const argument = { writeUpdate: { id: row.id, note }, writeDelete: row.id }[name] ?? stored
    if (name === 'writeDelete') server.remove(table, row.id)
    else server.put(table, stored)
    run.outcomes = await run.call('callUtil', name, argument)
    return `utils.${name}(${json(argument)})`
  },
}
