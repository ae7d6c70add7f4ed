import { closed, OutboxError } from '../errors.js'
import type { OutboxOptions, WriteState } from '../types.js'
import { runGo } from './glue.js'

/** The ways to call Go. */
export interface Core {
  send(text: string, values: unknown[]): void
  /** Takes a collection's id and a key, as JSON text. */
  stateOf(collection: string, key: string): WriteState | null
}

export interface LoadEvents {
  /** The download broke, and will be tried again. */
  delayed(): void
  crashed(error: OutboxError): void
  isWanted(): boolean
  /** Resolves when the page can spare the long tasks of compiling and starting Go. */
  turn(): Promise<unknown>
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

const FIX = 'Serve wasm-outbox/outbox.wasm there, or point the wasm option at it.'

function outOfMemory(cause: unknown): OutboxError {
  return failure('The Outbox ran out of memory. Saved writes are still stored: close other tabs, and reload.', cause)
}

/** The words of a browser that cannot reserve a module's memory, and of Go when that cannot grow. */
function isOutOfMemory(cause: unknown): boolean {
  return /out of memory|could not allocate/i.test(`${cause}`)
}

/** Names what the compiler threw. Anything else, such as a download that broke, gives nothing. */
function compileFailure(name: string, cause: unknown): OutboxError | undefined {
  if (cause instanceof OutboxError) return cause
  if (/unsafe-eval|CSP|Content.Security/i.test(`${cause}`)) {
    return failure("The Content-Security-Policy blocks WebAssembly. Add 'wasm-unsafe-eval' to its script-src.", cause)
  }
  if (isOutOfMemory(cause)) return outOfMemory(cause)
  return cause instanceof WebAssembly.CompileError
    ? failure(`${name} is damaged or cut short. ${FIX}`, cause)
    : undefined
}

async function compileBytes(name: string, bytes: BufferSource): Promise<WebAssembly.Module> {
  const start = await new Blob([(bytes as ArrayBuffer).slice?.(0, 64) ?? bytes]).text()
  if (!start.startsWith('\0asm')) {
    throw failure(`${name} is ${start.trim()[0] === '<' ? 'an HTML page, not' : 'not'} WebAssembly. ${FIX}`)
  }
  return WebAssembly.compile(bytes)
}

/** Streaming compiles during the download and lets the browser cache the code, but takes only the exact MIME type. */
async function compileResponse(name: string, response: Response): Promise<WebAssembly.Module> {
  if (!response.ok) throw failure(`${name} answered ${response.status}. ${FIX}`)
  if (response.headers.get('content-type') === 'application/wasm') return WebAssembly.compileStreaming(response)
  return compileBytes(name, await response.arrayBuffer())
}

async function download(url: string, events: LoadEvents): Promise<WebAssembly.Module> {
  for (let delay = 250; ; delay = Math.min(delay * 2, 15_000)) {
    try {
      const response = await fetch(url)
      const mayPass = response.status >= 500 || response.status === 408 || response.status === 429
      await events.turn()
      if (!mayPass) return await compileResponse(url, response)
    } catch (cause) {
      const lasting = compileFailure(url, cause)
      if (lasting) throw lasting
      if (!url.startsWith('http')) throw failure(`${url} could not be read. Pass its bytes as the wasm option.`, cause)
    }
    events.delayed()
    await pause(delay)
    if (!events.isWanted()) throw closed()
  }
}

async function compile(option: OutboxOptions['wasm'], events: LoadEvents): Promise<WebAssembly.Module> {
  const source = (await (typeof option === 'function' ? option() : option)) ?? new URL('./outbox.wasm', import.meta.url)
  if (source instanceof WebAssembly.Module) return source
  if (typeof source !== 'string' && !(source instanceof URL)) {
    const name = 'The wasm option'
    const compiling =
      source instanceof Response ? compileResponse(name, source.clone()) : compileBytes(name, source as BufferSource)
    return compiling.catch((cause) => Promise.reject(compileFailure(name, cause) ?? cause))
  }
  if (!globalThis.location) {
    throw new OutboxError(
      'unsupported',
      "The Outbox does not run on a server. Write from the browser, or in a test set store: 'memory'.",
    )
  }
  const { url } = new Request(source)
  const module = compiled.get(url) ?? (await download(url, events))
  compiled.set(url, module)
  return module
}

function crashOf(cause: unknown): OutboxError {
  if (isOutOfMemory(cause)) return outOfMemory(cause)
  return failure(`The Outbox crashed (${cause}). Saved writes are still stored: reload the page.`, cause)
}

/** Starts an instance of the wasm with the host's methods, and returns the ways to call it. */
export async function load(option: OutboxOptions['wasm'], host: object, events: LoadEvents): Promise<Core> {
  if (!globalThis.WebAssembly) {
    throw new OutboxError('unsupported', 'WebAssembly is off. Turn it on, or set enabled: false.')
  }
  const module = await compile(option, events)
  await events.turn()
  let core: Core | undefined
  const started = (release: string, send: Core['send'], stateOf: Core['stateOf']): void => {
    if (release === RELEASE) core = { send, stateOf }
  }
  let death: unknown
  await runGo(module, { outboxHost: { ...host, started } }, (cause) => {
    death = cause
    if (core) events.crashed(crashOf(cause))
  })
  if (!core && isOutOfMemory(death)) throw outOfMemory(death)
  if (!core) {
    throw failure(
      `The wasm is not of this release (${RELEASE}). Serve this package's outbox.wasm, and clear stale caches.`,
    )
  }
  return core
}
