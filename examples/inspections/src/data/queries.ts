import { eq } from '@tanstack/db'
import { useLiveQuery } from '@tanstack/react-db'
import type { OutboxEntry } from 'wasm-outbox'
import { findings, outbox, photos, sites } from './db.ts'
import type { Finding, Photo, Site } from './model.ts'

type Found<T> = { data: T | undefined; isReady: boolean }

export function useSite(id: string): Found<Site> {
  return useLiveQuery({
    query: (q) =>
      q
        .from({ site: sites })
        .where(({ site }) => eq(site.id, id))
        .findOne(),
  })
}

export function useFinding(id: string): Found<Finding> {
  return useLiveQuery({
    query: (q) =>
      q
        .from({ finding: findings })
        .where(({ finding }) => eq(finding.id, id))
        .findOne(),
  })
}

export function usePhotosOf(findingId: string): Photo[] {
  const { data } = useLiveQuery({
    query: (q) =>
      q
        .from({ photo: photos })
        .where(({ photo }) => eq(photo.finding, findingId))
        .orderBy(({ photo }) => photo.takenAt),
  })
  return data
}

/** The bytes of a row's upload, while there is one. */
export function useProgress(id: string): OutboxEntry['progress'] {
  const { data } = useLiveQuery({
    query: (q) => q.from({ entry: outbox.entries }).where(({ entry }) => eq(entry.key, id)),
  })
  return data.find((entry) => entry.progress)?.progress
}
