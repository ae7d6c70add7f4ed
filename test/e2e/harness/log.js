// Looks into a user's IndexedDB log from outside the Outbox.
import { eventually } from './fixtures.js'

/** The log's records, as { at, text }, where text is the record's values as JSON. */
export function readLog(tab, user = 'ann') {
  return tab.evaluate((name) => app.log(name), user)
}

/** The Parts beside the log, likewise. `at` is a Part's name. */
export function readParts(tab, user = 'ann') {
  return tab.evaluate((name) => app.parts(name), user)
}

/** The text of the records, the Parts and the previews alike. */
export async function logText(tab, user = 'ann') {
  const stored = await tab.evaluate((name) => app.stored(name), user)
  return stored.map(({ text }) => text).join('\n')
}

/** The Replica is stored a moment after it is shown. This waits for some text of it. */
export function untilStored(tab, text, user) {
  return eventually(() => logText(tab, user)).toContain(text)
}

/** Waits until the tab has left a preview of a collection that holds for the log as it is. */
export function untilPreviewed(tab, collection = 'todos', user = 'ann') {
  const isPreviewed = async () => {
    const keys = (await tab.evaluate((name) => app.stored(name), user)).map(({ at }) => at)
    const position = Math.ceil(keys.findLast((key) => typeof key === 'number'))
    return keys.some((key) => Array.isArray(key) && key[1] === position && key[2] === JSON.stringify(collection))
  }
  return eventually(isPreviewed).toBe(true)
}

/** Has the leader deliver enough writes for a compaction, and waits for the snapshot. They leave no row. */
export async function compact(leader) {
  await leader.evaluate(async () => {
    const rows = Array.from({ length: 100 }, (_, at) => ({ id: `filler-${at}` }))
    const writes = [todos.insert(rows), todos.delete(rows.map(({ id }) => id))]
    await Promise.all(writes.map((write) => write.when('settled')))
  })
  await eventually(async () => (await readLog(leader)).every(({ at }) => !Number.isInteger(at))).toBe(true)
}
