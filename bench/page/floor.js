// The least that durable writes on TanStack DB can cost: the hand-off and strict commits, in plain
// JavaScript. It checks nothing, copies nothing, keeps no order, and knows no users.
import { createCollection } from '@tanstack/db'
import { handOff } from '../../js/tanstack.ts'
import { HANDLER_MS, range, row, sleep, source, workloads } from './shared.js'

const HAND_OFF_GROUP = 8

const next = (target, event) => new Promise((resolve) => target.addEventListener(event, resolve, { once: true }))

async function openLog() {
  const opening = indexedDB.open('floor')
  opening.onupgradeneeded = () => opening.result.createObjectStore('log', { autoIncrement: true })
  await next(opening, 'success')
  const transact = (mode, issue) => {
    const transaction = opening.result.transaction('log', mode, { durability: 'strict' })
    issue(transaction.objectStore('log'))
    transaction.commit()
    return next(transaction, 'complete')
  }
  return {
    append: (record) => transact('readwrite', (log) => log.add(record)),
    readLast: () => transact('readonly', (log) => log.openCursor(null, 'prev')),
  }
}

async function open({ rows, online }) {
  const log = await openLog()
  const doorbell = new BroadcastChannel('floor')
  const leads = await new Promise((resolve) =>
    navigator.locks.request('floor', { ifAvailable: true }, (lock) => new Promise(() => resolve(!!lock))),
  )
  const send = () => sleep(HANDLER_MS).then(() => log.append('settled'))
  if (leads)
    doorbell.onmessage = () =>
      log
        .readLast()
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
        return log.append(writes)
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
  await sleep(300)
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
