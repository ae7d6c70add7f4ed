import PocketBase, { BaseAuthStore } from 'pocketbase'

/** Its own auth store is not used: a service worker could not read it. Each request is given a token by session.ts. */
export const pb: PocketBase = new PocketBase(location.origin, new BaseAuthStore()).autoCancellation(false)
