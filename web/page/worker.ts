// The service worker: keeps the page and the wasm, so that they open with the server stopped or hung,
// and sends the queue while no tab is open.
import { sendInBackground } from 'wasm-outbox/worker'
import { actions, collections } from './handlers.js'
import { followOfflineSwitch } from './offline-switch.js'

declare const self: ServiceWorkerGlobalScope
declare const FILES: string[]

const CACHE = 'sample'
/** How long a file that is kept waits for the server, in milliseconds. */
const PATIENCE = 500

sendInBackground({
  name: 'sample',
  collections,
  actions,
  headers: { 'Sample-Tab': 'worker' },
  connectivity: followOfflineSwitch(),
})

async function fetchAndKeep(event: FetchEvent, cache: Cache, path: string): Promise<Response> {
  const response = await fetch(path)
  if (response.ok) event.waitUntil(cache.put(path, response.clone()))
  return response
}

/** The network comes first, so that a rebuilt page shows at once. */
async function freshOrKept(event: FetchEvent, path: string): Promise<Response> {
  const cache = await caches.open(CACHE)
  const kept = await cache.match(path)
  const fresh = fetchAndKeep(event, cache, path)
  if (!kept) return fresh
  const late = new Promise<Response>((resolve) => setTimeout(resolve, PATIENCE, kept))
  return Promise.race([fresh.catch(() => kept), late])
}

self.addEventListener('install', (event) => {
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(FILES).then(() => self.skipWaiting())))
})

self.addEventListener('activate', (event) => event.waitUntil(self.clients.claim()))

self.addEventListener('fetch', (event) => {
  const { pathname } = new URL(event.request.url)
  if (FILES.includes(pathname)) event.respondWith(freshOrKept(event, pathname))
})
