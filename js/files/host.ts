// What Go calls to deal with the files in values. See internal/jsvalue/files.go.
import { isSame, toStored } from '../instances.js'
import { Copier } from '../values.js'
import { type FileValue, isBytes, references, search } from './file.js'
import { Loading } from './loading.js'
import { pack } from './packing.js'
import { filesIn } from './within.js'

/** Whether some values hold a file that none of the others does. */
function drops(before: unknown[], after: unknown[]): boolean {
  const identityOf = (file: FileValue): unknown => references.get(file)?.name ?? file
  const files = filesIn(after.map(toStored))
  const kept = new Set(files.map(identityOf))
  const unnamed = files.filter((file) => isBytes(file) && !references.has(file))
  return filesIn(before.map(toStored)).some(
    (file) => !kept.has(identityOf(file)) && !unnamed.some((other) => isSame(file, other)),
  )
}

/** A preview is written again after each change, so it holds no more bytes than this. */
const LIGHT_BYTES = 50_000

function isLight(values: unknown[]): boolean {
  if (filesIn(values).length) return false
  const copier = new Copier()
  for (const value of values) if (copier.bytes <= LIGHT_BYTES) copier.value(value, '')
  return copier.bytes <= LIGHT_BYTES
}

/** version is the tab's data version. */
export function filesHost(version: number): object {
  return {
    exist: (): boolean => search.isNeeded,
    pack: (values: unknown[]) => pack(values, version),
    load: (arrays: unknown[][]) => new Loading(arrays, version),
    drops,
    isLight,
  }
}
