import { once } from 'node:events'
import { connect, createServer } from 'node:net'

const head = (type, length) => `HTTP/1.1 200 OK\r\nContent-Type: ${type}\r\nContent-Length: ${length}\r\n\r\n`
const PORTAL = '<!DOCTYPE html><h1>Accept the terms</h1>'

const FAULTS = {
  reset: (socket) => socket.resetAndDestroy(),
  closed: (socket) => socket.end(),
  'cut short': (socket) => socket.end(`${head('application/json', 100)}{"id":`),
  portal: (socket) => socket.end(head('text/html', PORTAL.length) + PORTAL),
  silent() {},
}

export const FAULT_NAMES = ['refused', ...Object.keys(FAULTS)]

/** Starts a TCP relay in front of a backend. `fail(name)` breaks it in one way, and `fail()` mends it. */
export async function startNetwork(backendUrl) {
  const sockets = new Set()
  let fault
  const relay = createServer((socket) => {
    sockets.add(socket.on('error', () => {}))
    if (fault) return socket.once('data', () => fault?.(socket))
    const backend = connect(new URL(backendUrl).port, '127.0.0.1').on('error', () => socket.destroy())
    socket.pipe(backend).pipe(socket)
    socket.on('close', () => backend.destroy())
  })
  const listen = (port) => once(relay.listen(port, '127.0.0.1'), 'listening')
  await listen(0)
  const { port } = relay.address()
  return {
    url: `http://127.0.0.1:${port}`,
    async fail(name) {
      fault = FAULTS[name]
      for (const socket of sockets) socket.destroy()
      if (name === 'refused') relay.close()
      else if (!relay.listening) await listen(port)
    },
  }
}
