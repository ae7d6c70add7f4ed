// Electric's own adapter and client, pointed at support/shapes.js.
import { electricCollectionOptions } from '@tanstack/electric-db-collection'

export function electricOptions(options) {
  const shapeOptions = {
    url: `${location.origin}/api/shapes/${options.id}`,
    // On demand, an update can bring a row that the client has not seen, so it must be whole.
    params: options.syncMode === 'on-demand' ? { replica: 'full' } : {},
    backoffOptions: { initialDelay: 20, maxDelay: 50, multiplier: 1 },
  }
  const config = electricCollectionOptions({ ...options, shapeOptions })
  const { sync } = config.sync
  // The adapter was written for TanStack DB 0.x, where `fail` was called `markError`.
  config.sync.sync = (params) => sync({ ...params, markError: params.fail })
  return config
}
