import type { OutboxStatus } from './types.js'

/** The status of an Outbox that has not started. */
export const IDLE: OutboxStatus = Object.freeze({
  ready: false,
  leader: false,
  blocked: null,
  pending: 0,
  inFlight: 0,
  failed: 0,
  unsaved: 0,
})
