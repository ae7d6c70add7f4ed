// Edits Go's function table, whose layout is that of pcHeader and _func in its runtime package.

/** The magic number, two zeros, and the instruction and pointer sizes. */
const HEADER = Buffer.from([0xf1, 0xff, 0xff, 0xff, 0, 0, 1, 8])
const OURS = /^(main\.|github\.com\/wasm-outbox\/)/
/** As much of other names as Go's runtime compares. */
const COMPARED = /^(runtime\.(gopanic$)?|reflect\.(makeFuncStub|methodValueCall)$|)/
/** Where a _func has each field. */
const FUNC = { name: 4, stackSizes: 16, files: 20, lines: 24, tableCount: 28, tables: 44 }

/** Blanks the names, files and lines of functions that are not ours. A trace still shows ours in full. */
export function blankForeignSymbols(data) {
  const header = data.indexOf(HEADER)
  if (header < 0) throw new Error('The wasm has a function table of an unexpected kind.')
  const read = (at) => data.readUInt32LE(at)
  const [names, afterNames, tables, functions] = [32, 40, 56, 64].map((field) => header + read(header + field))
  const nameAt = (at) => data.toString('latin1', at, data.indexOf(0, at))

  // Functions share tables that are alike, so one goes only if none needs it.
  const needed = new Map([[0, true]])
  for (let number = 0; number < read(header + 8); number++) {
    const func = functions + read(functions + number * 8 + 4)
    const isOurs = OURS.test(nameAt(names + read(func + FUNC.name)))
    const others = Array.from({ length: read(func + FUNC.tableCount) }, (_, at) => FUNC.tables + at * 4)
    for (const field of [FUNC.stackSizes, FUNC.files, FUNC.lines, ...others]) {
      const stays = isOurs || (field !== FUNC.files && field !== FUNC.lines)
      needed.set(read(func + field), stays || needed.get(read(func + field)))
      if (!stays) data.writeUInt32LE(0, func + field)
    }
  }
  const starts = [...needed.keys()].sort((a, b) => a - b)
  if (tables + starts.at(-1) >= functions) throw new Error('A function in the wasm points outside its tables.')
  for (const [at, start] of starts.entries()) {
    if (!needed.get(start) && starts[at + 1]) data.fill(0, tables + start, tables + starts[at + 1])
  }

  for (let at = names; at < afterNames; ) {
    const name = nameAt(at)
    if (!OURS.test(name)) data.fill(0, at + COMPARED.exec(name)[0].length, at + name.length)
    at += name.length + 1
  }
}
