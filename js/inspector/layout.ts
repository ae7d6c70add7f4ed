import type { OutboxEntry } from '../types.js'

/** One item of the list: a heading over its Entries, or an Entry. `top` and `height` are in lines. */
export type Item = { id: string; top: number; height: number } & (
  | { group: OutboxEntry[]; failed: boolean; entry?: undefined }
  | { entry: OutboxEntry }
)

function heightOf({ status, error, waitingFor }: OutboxEntry): number {
  if (status === 'failed') return 3
  return error || waitingFor?.length ? 2 : 1
}

/** Lists the failures, and then each Lane, oldest first. */
export function layOut(entries: Iterable<OutboxEntry>): Item[] {
  const failures: OutboxEntry[] = []
  const groups = new Map([['failed', failures]])
  for (const entry of [...entries].sort((a, b) => a.order - b.order)) {
    const id = entry.status === 'failed' ? 'failed' : `lane ${entry.lane}`
    const group = groups.get(id)
    if (group) group.push(entry)
    else groups.set(id, [entry])
  }
  const items: Item[] = []
  let top = 0
  for (const [id, group] of groups) {
    if (group.length) items.push({ id, top: top++, height: 1, group, failed: group === failures })
    for (const entry of group) {
      const height = heightOf(entry)
      items.push({ id: entry.id, top, height, entry })
      top += height
    }
  }
  return items
}

/** Returns the index of the item that covers a line, or of the nearest one. */
export function indexAt(items: Item[], line: number): number {
  let low = 0
  let high = items.length - 1
  while (low < high) {
    const middle = Math.ceil((low + high) / 2)
    if ((items[middle] as Item).top <= line) low = middle
    else high = middle - 1
  }
  return low
}
