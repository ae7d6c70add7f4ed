// Go's glue, wasm_exec.js, fitted to run against a global object of its own.
import install from 'wasm_exec'
import { nextTask } from '../next-task.js'

interface Go {
  importObject: WebAssembly.Imports
  exited: boolean
  exit(code: number): void
  run(instance: WebAssembly.Instance): Promise<void>
  _resume(): void
  _scheduledTimeouts: Map<number, number>
}

type Scope = Record<PropertyKey, unknown>

/** It reads through to the real global object, and nothing leaks out. */
function privateScope(own: Scope): Scope {
  return new Proxy(own, {
    get(_, name): unknown {
      if (name in own || name === 'fs' || name === 'process' || name === 'path') return own[name]
      const value = Reflect.get(globalThis, name)
      return name === 'addEventListener' || name === 'removeEventListener' ? value?.bind(globalThis) : value
    },
  })
}

/** Runs a Go program with some globals of its own, until its main first waits. Any other module dies at once. */
export async function runGo(
  module: WebAssembly.Module,
  globals: Scope,
  died: (reason: unknown) => void,
): Promise<void> {
  const scope = privateScope(globals)
  install(scope)
  const go = new (scope.Go as new () => Go)()
  let printed = ''
  Object.assign(scope.fs as object, {
    writeSync(_: number, bytes: Uint8Array): number {
      printed = (printed + new TextDecoder().decode(bytes)).slice(-50_000)
      return bytes.length
    },
  })
  const die = (trap?: unknown): void => {
    go.exited = true
    // The glue resumes Go in a loop until it has taken a timer that is due, which a dead one never does.
    go._scheduledTimeouts.clear()
    died(trap ?? new Error(/^(panic|fatal error): .*/m.exec(printed)?.[0], { cause: printed }))
  }
  const resume = go._resume.bind(go)
  go._resume = (): void => {
    try {
      if (!go.exited) resume()
    } catch (trap) {
      die(trap)
    }
  }
  go.exit = (): void => die()
  const instance = await WebAssembly.instantiate(module, go.importObject).catch(died)
  if (instance) go.run(instance).catch(die)
  // Starting Go takes most of what one task may.
  await nextTask()
}
