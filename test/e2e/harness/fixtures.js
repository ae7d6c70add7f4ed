// import { expect, test } from './harness/fixtures.js'
//
// test('a write waits for the network', { tag: '@any-store' }, async ({ server, open, setOffline }) => {
//   server.put('todos', { id: 'a', title: 'Milk' })     // backend.js, tables.js: hold, refuse, lose, route, setDown...
//   const tab = await open({ source: 'sync' })          // a Page in the test's one context, after app.start(options)
//   await setOffline(true)
//   const write = await tab.update('a', { title: 'Tea' })                    // resolves once saved
//   await tab.shows([{ id: 'a', title: 'Tea', pending: true }])              // waits; so does tab.reaches({ pending: 1 })
//   await setOffline(false)
//   expect(await tab.outcome(write)).toBe('delivered')
// })
//
// A tab has the methods of app.js that are listed in METHODS. Code in tab.evaluate sees the globals `app` (app.db,
// app.pkg, await app.load('zod')...), `outbox` and `todos`. For options that hold functions, pass page code in place
// of options: open(async (arg) => { await app.start({ collections: [], migrate }); app.collection('todos', {...}) }, arg).
// tab.restart() reloads and starts again. An uncaught error fails the test, unless the test takes it out of pageErrors.
//
// Tags: @one-version runs on TanStack DB 1.0 only; @any-store holds for every store that tabs share. Another config
// picks the store with `use: { store: { install: async ({ context, server }) => cleanup } }`, where install sets
// globalThis.testStore in each page (context.addInitScript) to the value of the `store` option. It also needs this
// directory's setup.js as its globalSetup.
import { test as base, expect } from '@playwright/test'
import { siteFile, startBackend } from './backend.js'
import { siteOf } from './bundle.js'

export { BROKEN } from './backend.js'
export { expect }

const METHODS = 'insert update delete outcome state status flush refetch rows changes history entries'.split(' ')

/** Waits until `read()` gives what the matcher wants: `await eventually(() => server.rows()).toEqual([])`. */
export function eventually(read) {
  return expect.poll(read, { intervals: [10, 25, 50, 100] })
}

export const ONE_VERSION = { tag: '@one-version' }

/** Opens a leader, and then a follower. */
export async function openPair(open, ...setup) {
  const leader = await open(...setup)
  await leader.reaches({ leader: true })
  return [leader, await open(...setup)]
}

function asTab(page, url, setup, arg) {
  for (const method of METHODS) {
    page[method] = (...args) => page.evaluate(([name, given]) => app[name](...given), [method, args])
  }
  page.shows = (rows, id) => eventually(() => page.rows(id)).toEqual(rows)
  page.reaches = (status) => eventually(() => page.status()).toMatchObject(status)
  page.restart = async (start = setup, given = arg) => {
    await page.goto(url)
    await page.evaluate(() => {
      app.store = globalThis.testStore
    })
    if (typeof start === 'function') await page.evaluate(start, given)
    else await page.evaluate((options) => app.start(options), start)
  }
  return page
}

export const test = base.extend({
  tanstack: [1, { option: true }],
  store: [undefined, { option: true }],

  server: async ({ tanstack }, use) => {
    const server = await startBackend(siteOf(tanstack))
    await use(server)
    await server.close()
  },

  pageErrors: async ({ context }, use) => {
    const errors = []
    context.on('weberror', (event) => errors.push(event.error()))
    await use(errors)
    expect(errors.map((error) => error.stack || error.message)).toEqual([])
  },

  open: async ({ context, server, store, pageErrors: _ }, use) => {
    const uninstall = await store?.install({ context, server })
    await use(async (setup, arg) => {
      const tab = asTab(await context.newPage(), server.url, setup, arg)
      await tab.restart()
      return tab
    })
    await Promise.all(context.pages().map((page) => page.close()))
    await uninstall?.()
  },

  /** Takes the whole browser off the network. The site still loads, as it would from a service worker. */
  setOffline: async ({ context, server, tanstack }, use) => {
    const isSite = ({ pathname }) => !pathname.startsWith('/api/')
    const fromCache = async (route) =>
      route.fulfill(await siteFile(siteOf(tanstack), new URL(route.request().url()).pathname))
    await use(async (offline) => {
      if (offline) await context.route(isSite, fromCache)
      else await context.unroute(isSite, fromCache)
      await context.setOffline(offline)
      if (offline) server.endStreams()
    })
  },

  /** Drops every BroadcastChannel message, in open tabs and later ones. */
  dropDoorbells: async ({ context }, use) => {
    await use(async () => {
      await context.addInitScript(() => addEventListener('DOMContentLoaded', () => globalThis.app?.dropDoorbells()))
      for (const page of context.pages()) await page.evaluate(() => app.dropDoorbells())
    })
  },
})
