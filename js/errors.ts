export type OutboxErrorCode =
  | 'rejected'
  | 'dependency'
  | 'conflict'
  | 'discarded'
  | 'reset'
  | 'closed'
  | 'version'
  | 'lost'
  | 'quota'
  | 'storage'
  | 'invalid'
  | 'limit'
  | 'wasm'
  | 'unsupported'

/** Why a write, or a call, did not go through. */
export class OutboxError extends Error {
  override readonly name = 'OutboxError'
  readonly code: OutboxErrorCode

  constructor(code: OutboxErrorCode, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}

/** Thrown by a handler to keep its Entries pending. */
export class OutboxUnreachable extends Error {
  override readonly name = 'OutboxUnreachable'
  /** Milliseconds to wait, at least, before the next try. */
  readonly retryAfter: number | undefined

  constructor(message = 'The server could not be reached.', options?: ErrorOptions & { retryAfter?: number }) {
    super(message, options)
    this.retryAfter = options?.retryAfter
  }
}

export function invalid(message: string): OutboxError {
  return new OutboxError('invalid', message)
}

export function closed(): OutboxError {
  return new OutboxError('closed', 'The Outbox is closed, so this was not saved. Create a new Outbox.')
}

/** Runs the app's listeners. What they throw is reported, and must not stop the Outbox. */
export function guarded(run: () => void): void {
  try {
    run()
  } catch (error) {
    queueMicrotask(() => {
      throw error
    })
  }
}
