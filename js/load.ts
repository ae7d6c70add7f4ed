import { closed, OutboxError } from './errors.js'
import { runGo } from './glue.js'
import type { OutboxOptions } from './types.js'

export type Send = (text: string, values: unknown[]) => void

export interface LoadEvents {
  /** The download broke, and will be tried again. */
  delayed(): void
  crashed(error: OutboxError): void
  isWanted(): boolean
}

const compiled = new Map<string, WebAssembly.Module>()

function failure(message: string, cause?: unknown): OutboxError {
  return new OutboxError('wasm', message, { cause })
}

/** Ends early if the browser comes online. */
function pause(milliseconds: number): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer)
      removeEventListener('online', wake)
      resolve()
    }
    const timer = setTimeout(wake, milliseconds)
    addEventListener('online', wake)
  })
}

async function download(url: string, events: LoadEvents): Promise<Response | ArrayBuffer> {
  for (let delay = 250; ; delay = Math.min(delay * 2, 15_000)) {
    try {
      const response = await fetch(url)
      if (response.ok) return await response.arrayBuffer()
      if (response.status < 500 && response.status !== 408 && response.status !== 429) return response
    } catch (cause) {
      if (!url.startsWith('http')) throw failure(`${url} could not be read. Pass its bytes as the wasm option.`, cause)
    }
    events.delayed()
    await pause(delay)
    if (!events.isWanted()) throw closed()
  }
}

async function compile(option: OutboxOptions['wasm'], events: LoadEvents): Promise<WebAssembly.Module> {
  let source = (await option) ?? new URL('./outbox.wasm', import.meta.url)
  if (source instanceof WebAssembly.Module) return source
  let url = ''
  if (typeof source === 'string' || source instanceof URL) {
    if (!globalThis.location) {
      throw new OutboxError('unsupported', 'The Outbox does not run on a server. Write from the browser.')
    }
    url = new Request(source).url
    const known = compiled.get(url)
    if (known) return known
    source = await download(url, events)
  }
  const name = url || 'The wasm option'
  const fix = 'Serve wasm-outbox/outbox.wasm there, or point the wasm option at it.'
  if (source instanceof Response) {
    if (!source.ok) throw failure(`${name} answered ${source.status}. ${fix}`)
    source = await source.clone().arrayBuffer()
  }
  const bytes = source as BufferSource
  const start = await new Blob([(bytes as ArrayBuffer).slice?.(0, 64) ?? bytes]).text()
  if (!start.startsWith('\0asm')) {
    throw failure(`${name} is ${start.trim()[0] === '<' ? 'an HTML page, not' : 'not'} WebAssembly. ${fix}`)
  }
  try {
    // Compiling from bytes needs no MIME type.
    const module = await WebAssembly.compile(bytes)
    if (url) compiled.set(url, module)
    return module
  } catch (cause) {
    if (/unsafe-eval|CSP|Content.Security/i.test(`${cause}`)) {
      throw failure("The Content-Security-Policy blocks WebAssembly. Add 'wasm-unsafe-eval' to its script-src.", cause)
    }
    throw failure(`${name} is damaged or cut short. ${fix}`, cause)
  }
}

/** Starts an instance of the wasm with the host's methods, and returns the way to call it. */
export async function load(option: OutboxOptions['wasm'], host: object, events: LoadEvents): Promise<Send> {
  if (!globalThis.WebAssembly) {
    throw new OutboxError('unsupported', 'WebAssembly is off. Turn it on, or set enabled: false.')
  }
  const module = await compile(option, events)
  let send: Send | undefined
  const started = (release: string, receive: Send): void => {
    if (release === RELEASE) send = receive
  }
  await runGo(module, { outboxHost: { ...host, started } }, (cause) => {
    if (send)
      events.crashed(failure(`The Outbox crashed (${cause}). Saved writes are still stored: reload the page.`, cause))
  })
  if (!send) {
    throw failure(
      `The wasm is not of this release (${RELEASE}). Serve this package's outbox.wasm, and clear stale caches.`,
    )
  }
  return send
}
