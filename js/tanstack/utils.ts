import type { Key, Row } from '../types.js'
import { type Config, isQuery } from './adapter.js'
import type { Attachment } from './attachment.js'
import type { Changes } from './reads.js'

/** Returns a source's utils, with those replaced that must know of the rows on screen. */
export function followedUtils({ utils, getKey }: Config, current: () => Attachment | undefined): Config['utils'] {
  if (!utils || !isQuery(utils)) return utils
  const own = utils as NonNullable<Config['utils']>

  /** The query has not listed a stored row or a delivered one, and would refuse to write to it, or take a part for the whole. */
  const write =
    <T>(name: string, changeOf: (item: T) => [Key, { row?: Row }]) =>
    (given: T | T[]): unknown => {
      const attachment = current()
      const isOnlyShown = (item: T): boolean => {
        const [key] = changeOf(item)
        return !!attachment?.screen.rows.has(key) && !attachment.run?.hidden.base.has(key)
      }
      const items = Array.isArray(given) ? given : [given]
      const rows: Changes = new Map(items.filter(isOnlyShown).map(changeOf))
      if (!rows.size) return own[name](given)
      const result = own[name](items.filter((item) => !isOnlyShown(item)))
      attachment?.report({ kind: 'written', rows })
      return result
    }

  const asUpdate = (row: Row): [Key, { row: Row }] => [getKey(row), { row }]
  return Object.assign(Object.create(utils), {
    refetch: (...options: unknown[]): unknown => current()?.refetch(...options) ?? own.refetch(...options),
    writeUpdate: write('writeUpdate', asUpdate),
    writeUpsert: write('writeUpsert', asUpdate),
    writeDelete: write<Key>('writeDelete', (key) => [key, {}]),
  })
}
