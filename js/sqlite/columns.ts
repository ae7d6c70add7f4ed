// A reply holds its records in columns, since cloning thousands of Uint8Arrays would freeze the page.
import type { Columns, StoredRecord } from './protocol.js'

export function toColumns(records: StoredRecord[]): Columns {
  const parts = records.flatMap(({ head, bytes }) => [head, bytes])
  const binary = new Uint8Array(parts.reduce((size, part) => size + part.length, 0))
  const bounds = [0]
  let end = 0
  for (const part of parts) {
    binary.set(part, end)
    end += part.length
    bounds.push(end)
  }
  return {
    seqs: records.map(({ seq }) => seq),
    pages: records.map(({ page }) => page),
    texts: records.map(({ text }) => text),
    binary,
    bounds,
  }
}

export function recordAt({ seqs, pages, texts, binary, bounds }: Columns, at: number): StoredRecord {
  const part = (index: number): Uint8Array => binary.subarray(bounds[index], bounds[index + 1])
  return {
    seq: seqs[at] as number,
    page: pages[at] as number,
    text: texts[at] as string,
    head: part(2 * at),
    bytes: part(2 * at + 1),
  }
}
