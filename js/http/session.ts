// The app's session: what it adds to each request, and how it is renewed.
import { OutboxUnreachable } from '../errors.js'
import type { SendingOptions } from '../types.js'
import { examine } from './problem.js'

export class Session {
  #options: SendingOptions
  #renewing: Promise<boolean> | undefined

  constructor(options: SendingOptions) {
    this.#options = options
  }

  /** Adds the app's headers and credentials to a request, under its own. */
  async complete(
    input: RequestInfo | URL,
    init: RequestInit & { headers: Headers },
    user: string | null,
    signal: AbortSignal,
  ): Promise<void> {
    const { headers, credentials } = this.#options
    // A Request always names a mode, so only one other than the default is its own.
    if (!(input instanceof Request) || input.credentials === 'same-origin') init.credentials ??= credentials
    try {
      const added =
        typeof headers === 'function'
          ? await Promise.race([headers({ url: urlOf(input), user }), aborted(signal)])
          : headers
      for (const [name, value] of new Headers(added)) if (!init.headers.has(name)) init.headers.set(name, value)
    } catch (cause) {
      const message = `The headers option failed: ${cause}`
      const { status } = (await examine(cause)).problem
      // With no cause attached, since any other status in it would be taken for the write's own.
      throw status === 401 ? Object.assign(new Error(message), { status }) : new OutboxUnreachable(message)
    }
  }

  /** Runs `onUnauthorized`, unless it is running. Resolves with whether it ended well. */
  renew(): Promise<boolean> {
    this.#renewing ??= this.#run().finally(() => {
      this.#renewing = undefined
    })
    return this.#renewing
  }

  async #run(): Promise<boolean> {
    const { onUnauthorized } = this.#options
    try {
      await onUnauthorized?.()
      return !!onUnauthorized
    } catch (error) {
      console.error(error)
      return false
    }
  }
}

/** Resolves with no headers once the request is given up, which `fetch` then reports. */
function aborted(signal: AbortSignal): Promise<undefined> {
  return new Promise((resolve) => {
    if (signal.aborted) resolve(undefined)
    signal.addEventListener('abort', () => resolve(undefined))
  })
}

export function urlOf(input: RequestInfo | URL): URL {
  return new URL(input instanceof Request ? input.url : input, globalThis.location?.href)
}
