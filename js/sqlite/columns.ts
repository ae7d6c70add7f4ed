// A reply holds its records in columns, since cloning thousands of Uint8Arrays would freeze the page.
import type { Columns, StoredRecord } from './protocol.js'

export function toColumns(records: StoredRecord[]): Columns {
  const chunks = records.flatMap(({ head, bytes }) => [head, bytes])
  const binary = new Uint8Array(chunks.reduce((size, chunk) => size + chunk.length, 0))
  const bounds = [0]
  let end = 0
  for (const chunk of chunks) {
    binary.set(chunk, end)
    end += chunk.length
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
  const chunk = (index: number): Uint8Array => binary.subarray(bounds[index], bounds[index + 1])
  return {
    seq: seqs[at] as number,
    page: pages[at] as number,
    text: texts[at] as string,
    head: chunk(2 * at),
    bytes: chunk(2 * at + 1),
  }
}
