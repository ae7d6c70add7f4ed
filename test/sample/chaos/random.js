import { createHash } from 'node:crypto'

/** Returns `below(limit)`, whose whole numbers depend only on the seed. */
export function seeded(seed) {
  let count = 0
  return (limit) => createHash('sha256').update(`${seed} ${count++}`).digest().readUInt32BE() % limit
}
