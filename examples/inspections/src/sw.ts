import { sendInBackground } from 'wasm-outbox/worker'
import { createHandlerBoundToURL, matchPrecache, type PrecacheEntry, precacheAndRoute } from 'workbox-precaching'
import { NavigationRoute, registerRoute } from 'workbox-routing'
import { sending } from './data/handlers.ts'

declare const self: { __WB_MANIFEST: PrecacheEntry[] }

const files = self.__WB_MANIFEST
precacheAndRoute(files)

// Every address opens the app, but for PocketBase's API and dashboard.
registerRoute(new NavigationRoute(createHandlerBoundToURL('index.html'), { denylist: [/^\/(api|_)\//] }))

const { url } = files.find((file) => /outbox.*\.wasm$/.test(file.url)) as PrecacheEntry
sendInBackground({ ...sending, wasm: async () => (await matchPrecache(url)) ?? url })
