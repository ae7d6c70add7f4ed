import { test as base } from '../e2e/harness/fixtures.js'
import { answer, isWrite } from './protocols.js'

export const test = base.extend({
  server: async ({ server }, use) => {
    server.route(isWrite, (request) => answer(server, request))
    await use(server)
  },
})

/** Page code: starts the app with handlers that a client's module exports. */
export async function withHandlers([client, name = 'handlers', options]) {
  const handlers = (await import(`/clients/${client}.js`))[name]
  await app.start({ handlers, ...options })
}
