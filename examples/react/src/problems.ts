// What can go wrong apart from a write.
import { useEffect, useState, useSyncExternalStore } from 'react'
import { outbox, queryClient } from './db.ts'

/** Why the Outbox could not start, as when its wasm is missing. */
export function useStartError(): Error | undefined {
  const [error, setError] = useState<Error>()
  useEffect(() => void outbox.ready.catch(setError), [])
  return error
}

function subscribeToQueries(listener: () => void): () => void {
  return queryClient.getQueryCache().subscribe(listener)
}

/** Why the list could not be fetched. In an outage the collection is ready all the same, so only its query knows. */
export function useFetchError(): Error | null | undefined {
  return useSyncExternalStore(subscribeToQueries, () => queryClient.getQueryState(['todos'])?.fetchFailureReason)
}
