import { existsSync, readFileSync, statSync } from 'node:fs'
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { extname, join } from 'node:path'

export type Api = (request: IncomingMessage, response: ServerResponse, next: () => void) => unknown

const TYPES: Record<string, string> = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.wasm': 'application/wasm',
}

/** A static host with the example's backend behind /api. */
export class Site {
  origin = ''
  /** Requests whose path matches get no answer: their connection breaks. */
  down: RegExp | undefined
  /** Writes are applied, and their replies never arrive. */
  losesReplies = false
  readonly headers: Record<string, string> = {}
  /** Answers in place of a file, by the file's name. */
  readonly overrides: Map<string, RequestListener> = new Map()
  readonly requests: { method?: string; path: string; key?: unknown }[] = []
  #folders: [base: string, folder: string][] = []
  #server = createServer((request, response) => this.#answer(request, response))
  #api: Api

  constructor(api: Api) {
    this.#api = api
  }

  async start(): Promise<void> {
    await new Promise<void>((resolve) => this.#server.listen(0, '127.0.0.1', resolve))
    this.origin = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`
  }

  stop(): void {
    this.#server.close().closeAllConnections()
  }

  /** Returns the folder's address. The latest mount wins. */
  mount(base: string, folder: string): string {
    this.#folders.unshift([base, folder])
    return this.origin + base
  }

  get writes(): Site['requests'] {
    return this.requests.filter(({ method }) => method !== 'GET')
  }

  async todos(): Promise<{ id: string; text: string; done: boolean }[]> {
    return (await fetch(`${this.origin}/api/todos`)).json()
  }

  #answer(request: IncomingMessage, response: ServerResponse): unknown {
    const { method, headers } = request
    const path = new URL(request.url ?? '', this.origin).pathname
    if (this.down?.test(path)) return response.destroy()
    this.requests.push({ method, path, key: headers['idempotency-key'] })
    if (this.losesReplies && method !== 'GET') response.end = () => response.destroy()
    response.setHeaders(new Map(Object.entries(this.headers)))
    const override = this.overrides.get(path.split('/').at(-1) as string)
    return override ? override(request, response) : this.#api(request, response, () => this.#serveFile(path, response))
  }

  #serveFile(path: string, response: ServerResponse): void {
    const [base, folder] = this.#folders.find(([base]) => path.startsWith(base)) ?? []
    const file = folder && join(folder, path.slice(base?.length), path.endsWith('/') ? 'index.html' : '')
    if (!file || !existsSync(file) || !statSync(file).isFile()) response.writeHead(404).end()
    else response.writeHead(200, { 'Content-Type': TYPES[extname(file)] ?? 'text/plain' }).end(readFileSync(file))
  }
}
