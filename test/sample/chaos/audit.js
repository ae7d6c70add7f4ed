// Checks the planned writes against the backend's record of what it applied.

/** Returns the planned write that each applied request ended with. */
export function writesIn(applied, writes, lists) {
  const planned = new Map(writes.map((write) => [`${write.op} ${write.id}`, write]))
  const named = (text) => writes[text?.slice(1)]
  const listWrites = new Map(lists.map(({ id, name }) => [`${id}`, named(name)]))
  return applied.map(({ method, path, body }) => {
    const [, , , id, action] = path.split('/')
    if (action) return planned.get(`complete ${listWrites.get(id)?.id}`)
    if (method === 'DELETE') return planned.get(`delete ${id}`)
    const { title, name } = JSON.parse(body)
    return named(title ?? name)
  })
}

function byRow(writes) {
  const rows = new Map()
  for (const write of writes) rows.set(write.id, [...(rows.get(write.id) ?? []), write])
  return rows
}

/** Returns what went wrong, as sentences. `arrived` is what `writesIn` returned. */
export function audit(writes, arrived) {
  if (arrived.includes(undefined)) return ['The backend applied a write that nobody made.']
  const problems = []
  const arrivedByRow = byRow(arrived)
  for (const [id, planned] of byRow(writes)) {
    const numbers = (arrivedByRow.get(id) ?? []).map(({ number }) => number)
    for (const [index, number] of numbers.entries()) {
      if (numbers.indexOf(number) < index) problems.push(`Write ${number} was applied twice.`)
      else if (number < numbers[index - 1]) problems.push(`Write ${number} was applied out of order.`)
    }
    // An insert and a delete may fold to nothing.
    const cancelled = !numbers.length && planned.at(-1).op === 'delete'
    for (const { number, op, alone, saved } of planned) {
      const folds = !alone && op !== 'list' && op !== 'complete'
      const wasFolded = folds && (cancelled || numbers.some((later) => later > number))
      if (saved && !numbers.includes(number) && !wasFolded) problems.push(`Write ${number} was saved, and lost.`)
    }
  }
  return problems
}
