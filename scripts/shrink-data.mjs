// Joins a wasm's data segments into one, which compresses better. The memory that they fill is the same.
import { readFileSync, writeFileSync } from 'node:fs'

const DATA_SECTION = 11
const I32_CONST = 0x41
const END = 0x0b

const [path] = process.argv.slice(2)
const wasm = readFileSync(path)
let at = 8

// Offsets are signed LEB128, but never negative, so one reader and one writer serve for sizes too.
function readNumber() {
  let number = 0
  for (let shift = 0; ; shift += 7) {
    number += (wasm[at] & 0x7f) * 2 ** shift
    if (wasm[at++] < 0x80) return number
  }
}

function numberBytes(number) {
  return number < 0x40 ? [number] : [(number & 0x7f) | 0x80, ...numberBytes(number >>> 7)]
}

function expect(byte) {
  if (wasm[at++] !== byte) throw new Error(`${path} has a data segment of an unexpected kind at byte ${at - 1}.`)
}

while (wasm[at++] !== DATA_SECTION) {
  if (at > wasm.length) throw new Error(`${path} has no data section.`)
  const size = readNumber()
  at += size
}
const before = wasm.subarray(0, at)
readNumber()
const segments = Array.from({ length: readNumber() }, () => {
  expect(0)
  expect(I32_CONST)
  const offset = readNumber()
  expect(END)
  const size = readNumber()
  at += size
  return { offset, bytes: wasm.subarray(at - size, at) }
})

// The linker leaves out each run of zeros. That takes tens of thousands of segments, whose offsets compress far worse.
const start = segments.reduce((least, { offset }) => Math.min(least, offset), Infinity)
const end = segments.reduce((most, { offset, bytes }) => Math.max(most, offset + bytes.length), 0)
const data = Buffer.alloc(end - start)
for (const { offset, bytes } of segments) data.set(bytes, offset - start)
const head = Buffer.from([1, 0, I32_CONST, ...numberBytes(start), END, ...numberBytes(data.length)])
const size = Buffer.from(numberBytes(head.length + data.length))
writeFileSync(path, Buffer.concat([before, size, head, data, wasm.subarray(at)]))
