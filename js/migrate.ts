import { putProblem } from './problem.js'
import { Message, readSubject, type Subject } from './protocol.js'
import type { OutboxOptions } from './types.js'
import { Copier, isPlain, mentionsInRow, mentionsWithin, storable } from './values.js'

type Outdated = Subject & { from: number; writes?: Subject[] }

/** Runs the app's `migrate` over the Entries that Go asks about. An action's effects go through it too. */
export function migrate(convert: OutboxOptions['migrate'], text: string, values: unknown[]): [string, unknown[]] {
  const reply = new Message()
  for (const entry of JSON.parse(text) as Outdated[]) {
    const mentions = new Set<string>()
    const run = (subject: Subject): unknown => {
      const field = subject.action ? 'payload' : subject.op === 'insert' ? 'row' : 'changes'
      const migrated = convert?.(readSubject(subject, storable(values[subject.value])), entry.from)
      if (!isPlain(migrated)) throw new TypeError('it must return the entry, and not be async')
      if (subject.op === 'delete') return undefined
      if (!subject.action && !migrated[field]) throw new TypeError(`it returned no ${field}`)
      const value = new Copier().value(migrated[field], field)
      if (subject.action) mentionsWithin(mentions, value)
      else mentionsInRow(mentions, value as object)
      return value
    }
    try {
      const result = new Message().put(false).value(entry.action ? run(entry) : undefined)
      for (const write of entry.writes ?? []) result.value(run(write))
      reply.append(result.list(mentions))
    } catch (thrown) {
      putProblem(reply, thrown)
    }
  }
  return [reply.text, reply.values]
}
