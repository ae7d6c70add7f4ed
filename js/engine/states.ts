// Joins RowStates to Go, which knows the stored Entries and the aliases.
import type { Preview } from '../inbox/preview.js'
import { RowStates } from '../tanstack/row-states.js'
import type { Engine } from './engine.js'
import { decode, encode, type Update } from './protocol.js'

/** `hasRead` says whether the current user's Tab has read anything. Until then Go may still answer for the last user. */
export function statesOf(engine: Engine, hasRead: () => boolean): RowStates {
  return new RowStates(
    {
      stateOf: (collection, key) => (hasRead() ? engine.stateOf(collection, key) : 'synced'),
      watch: (collection, key, on) => engine.command('watchRow').put(encode(collection), encode(key), on),
    },
    'saving',
  )
}

export function updateStates(states: RowStates, { aliases, touched = [] }: Pick<Update, 'aliases' | 'touched'>): void {
  for (const [tempId, key, collection] of aliases ?? []) {
    if (key) states.aliases.add(decode(tempId), decode(key), collection ? `${decode(collection)}` : undefined)
    else states.aliases.forget(decode(tempId))
  }
  if (aliases) states.followAliases()
  for (const { collection, key } of touched) states.touch(`${decode(collection)}`, decode(key))
}

export function previewStates(states: RowStates, collection: string, preview: Preview): void {
  updateStates(states, preview)
  for (const [at, [key]] of preview.exceptions.entries())
    states.noteEarly(collection, key, preview.states[at] ?? 'synced')
}
