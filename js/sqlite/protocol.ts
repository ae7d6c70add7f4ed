// What crosses between the renderer and the main process: only strings, numbers,
// booleans and Uint8Arrays, in plain objects and arrays.

export const PROTOCOL = 4

export const OPS = [
  'claim',
  'read',
  'append',
  'compact',
  'drop',
  'reset',
  'readParts',
  'dropParts',
  'dropAllParts',
] as const

/** A record's values as JSON text, and the binary data that the text points into. */
export interface Encoded {
  text: string
  bytes: Uint8Array
}

export interface WireRecord extends Encoded {
  head: Uint8Array
}

export interface WirePart extends WireRecord {
  name: string
}

export interface StoredRecord extends WireRecord {
  seq: number
  page: number
}

/** A list of StoredRecords. */
export interface Columns {
  seqs: number[]
  pages: number[]
  texts: string[]
  /** Each record's head and bytes, end to end. */
  binary: Uint8Array
  /** Where each of those starts, and where the last ends. */
  bounds: number[]
}

/** One call of outbox.Store. An op ignores the fields that it does not need. */
export interface Message {
  protocol: typeof PROTOCOL
  op: (typeof OPS)[number]
  /** The main side's epoch as last heard, or '' to start a new one. */
  epoch: string
  name: string
  user: string
  life: string
  resets: number
  /** Where to read after, or to compact through. */
  seq: number
  records: WireRecord[]
  addresses: [seq: number, page: number][]
  /** The Parts that go in with an appended record. */
  parts: WirePart[]
  /** The Parts to read or drop. */
  names: string[]
}

export interface Tail {
  outcome: 'done'
  life: string
  resets: number
  otherUser: boolean
  hadOtherUser: boolean
  appended: number
  /** For readParts, one for each name. That of a Part that is gone is empty. */
  records: Columns
}

/** Nothing was changed, unless it is `unsure`. A reply, since Electron keeps only a thrown error's message. */
export interface Refusal {
  outcome: 'stale' | 'full' | 'unsupported' | 'failed' | 'unsure'
  reason: string
}

export type Reply = Tail | Refusal | { outcome: 'late'; epoch: string }
