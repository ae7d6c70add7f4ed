// The least that durable writes on TanStack DB can cost: the hand-off and strict commits, in plain
// JavaScript. It checks nothing, copies nothing, keeps no order, and knows no users.
// `checked` adds the requests that the guarantees need, though it ignores their answers:
// each commit reads the end of the log and guards against a reset, and the user is read before a send.
import { createCollection } from '@tanstack/db'
import { handOff } from '../../js/tanstack/adapter.ts'
import { HANDLER_MS, range, row, sleep, source, workloads } from './shared.js'

const HAND_OFF_GROUP = 8

const next = (target, event) => new Promise((resolve) => target.addEventListener(event, resolve, { once: true }))

async function openDatabase(name, create) {
  const opening = indexedDB.open(name)
  opening.onupgradeneeded = () => create(opening.result)
  await next(opening, 'success')
  return (stores, mode, issue) => {
    const transaction = opening.result.transaction(stores, mode, { durability: 'strict' })
    issue(...stores.map((store) => transaction.objectStore(store)))
    transaction.commit()
    return next(transaction, 'complete')
  }
}

async function openLog(checked) {
  const transact = await openDatabase('floor', (db) => {
    db.createObjectStore('log', { autoIncrement: true })
    db.createObjectStore('meta').createIndex('reset', 'reset', { unique: true })
  })
  const users = await openDatabase('floor-users', (db) => db.createObjectStore('meta'))
  const readLast = (log) => log.openCursor(null, 'prev')
  const appendChecked = (record) =>
    transact(['log', 'meta'], 'readwrite', (log, meta) => {
      readLast(log)
      log.add(record)
      meta.put({ reset: 1 }, 'guard')
    })
  return {
    append: checked ? appendChecked : (record) => transact(['log'], 'readwrite', (log) => log.add(record)),
    readLast: () => transact(['log'], 'readonly', readLast),
    /** Reads the current user beside a call that is followed by a request. */
    withUser: (call) => (checked ? Promise.all([call, users(['meta'], 'readonly', (meta) => meta.get('user'))]) : call),
  }
}

async function open({ rows, online, checked }) {
  const log = await openLog(checked)
  const doorbell = new BroadcastChannel('floor')
  const leads = await new Promise((resolve) =>
    navigator.locks.request('floor', { ifAvailable: true }, (lock) => new Promise(() => resolve(!!lock))),
  )
  const send = () => sleep(HANDLER_MS).then(() => log.append('settled'))
  if (leads)
    doorbell.onmessage = () =>
      log
        .withUser(log.readLast())
        .then(send)
        .then(() => doorbell.postMessage(null))
  const deliver = () => {
    if (leads) return send()
    doorbell.postMessage(null)
    return next(doorbell, 'message').then(log.readLast)
  }

  let params
  let group
  const tracked = []
  const show = (transactions, $hasPendingWrites) => {
    params.begin()
    for (const { mutations } of transactions) {
      params.write({ type: 'update', value: { ...mutations[0].modified, $hasPendingWrites } })
    }
    params.commit()
  }
  const handOver = () => {
    show(tracked, true)
    handOff(tracked.splice(0))
  }
  async function onUpdate({ transaction }) {
    if (!group) {
      const writes = []
      const saved = Promise.resolve().then(() => {
        group = undefined
        handOver()
        return leads ? log.withUser(log.append(writes)) : log.append(writes)
      })
      group = { writes, saved }
    }
    const { key, changes, original } = transaction.mutations[0]
    group.writes.push([key, changes, original])
    if (tracked.push(transaction) === HAND_OFF_GROUP) handOver()
    await group.saved
    await (online ? deliver() : new Promise(() => {}))
    show([transaction], false)
  }
  const listed = source('todos', range(rows, row))
  const sync = (given) => {
    params = given
    listed.sync.sync(given)
  }
  const todos = createCollection({ ...listed, sync: { sync, rowUpdateMode: 'full' }, onUpdate })
  return {
    edit(key, edits) {
      const transaction = todos.update(key, (draft) => {
        draft.edits = edits
      })
      return { transaction, saved: group.saved }
    },
    delivered: (writes) => Promise.all(writes.map(({ transaction }) => transaction.when('settled'))),
  }
}

globalThis.work = workloads(open)
