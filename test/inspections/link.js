import { once } from 'node:events'
import { createServer, request } from 'node:http'

/** One device's bad connection to PocketBase: the first reply to each write is lost, once PocketBase has given it. */
export class Link {
  /** Each write that PocketBase has answered, as `{ line, status, isLost }`. */
  writes = []
  #port
  #seen = new Set()
  #stall
  #server = createServer((incoming, outgoing) => this.#forward(incoming, outgoing))

  constructor(port) {
    this.#port = port
  }

  async start() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening')
    this.url = `http://127.0.0.1:${this.#server.address().port}`
  }

  stop() {
    this.#server.close()
    this.#server.closeAllConnections()
  }

  /** Reads no write's body until the returned function is called. */
  stall() {
    const { promise, resolve } = Promise.withResolvers()
    this.#stall = promise
    return resolve
  }

  async #forward(incoming, outgoing) {
    const { method, url: path, headers } = incoming
    const isWrite = method !== 'GET' && path.includes('/records')
    if (isWrite) await this.#stall
    const onward = request({ host: '127.0.0.1', port: this.#port, method, path, headers, agent: false }, (reply) => {
      if (isWrite && this.#loses(incoming, reply)) {
        reply.resume()
        outgoing.destroy()
        return
      }
      // On a connection that it has used before, Chromium would repeat a lost request by itself.
      reply.pipe(outgoing.writeHead(reply.statusCode, { ...reply.headers, connection: 'close' }))
    })
    onward.on('error', () => outgoing.destroy())
    incoming.pipe(onward)
  }

  #loses({ method, url, headers }, { statusCode }) {
    const line = `${method} ${url}`
    const write = method === 'POST' ? headers['idempotency-key'] : line
    const isLost = !this.#seen.has(write)
    this.#seen.add(write)
    this.writes.push({ line, status: statusCode, isLost })
    return isLost
  }
}
