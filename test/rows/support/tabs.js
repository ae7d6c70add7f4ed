import { eventually } from './fixtures.js'

/** Waits until the readers know all that the writer has stored, by a write to another collection that follows it. */
export async function untilHeard(writer, readers) {
  for (const tab of [writer, ...readers]) {
    await tab.evaluate(() => void (globalThis.notes ?? app.collection('notes', { source: 'manual' })))
  }
  const id = crypto.randomUUID()
  await writer.outcome(await writer.insert({ id }, 'notes'))
  for (const tab of readers) await eventually(() => tab.rows('notes')).toContainEqual({ id })
}
