import type { RemoteStore } from '../types.js'
import { decode, encode } from './codec.js'
import { type Message, PROTOCOL, type Reply, type WireRecord } from './protocol.js'

/** A Message as ipcstore makes it, with its values not yet encoded. */
type Call = Omit<Message, 'protocol' | 'records'> & { records: { head: Uint8Array; values: unknown[] }[] }

/**
 * The store of a desktop app's renderer. `invoke` takes a message to the function
 * that `serveSqlite` returned in the main process, and resolves with its reply.
 */
export function sqliteStore(invoke: (message: object) => unknown): RemoteStore {
  if (typeof invoke !== 'function') {
    throw new TypeError('sqliteStore needs a function that calls the main process. Check that the preload script ran.')
  }
  return {
    async call(message) {
      const call = message as Call
      const records: WireRecord[] = []
      try {
        // A tab makes one call at a time, so no commit can pass one that waits for a Blob.
        for (const { head, values } of call.records) records.push({ head, ...(await encode(values)) })
      } catch (error) {
        return { outcome: 'failed', reason: `a value could not be read: ${error}` }
      }
      const reply = (await invoke({ ...call, protocol: PROTOCOL, records })) as Reply | undefined
      if (!reply?.outcome) {
        throw new TypeError("invoke did not resolve with serveSqlite's reply. Return it from the IPC handler.")
      }
      if (reply.outcome !== 'done') return reply
      return {
        ...reply,
        records: reply.records.map((record) => {
          if (!(record.head instanceof Uint8Array)) throw new TypeError('invoke must carry Uint8Arrays as they are.')
          const values = decode(record)
          // The Outbox knows a damaged record by its having no head.
          return { seq: record.seq, page: record.page, head: values && record.head, values: values ?? [] }
        }),
      }
    },
  }
}
