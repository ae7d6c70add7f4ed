// Opens a view of a collection. `read()` gives what the user sees, and `busy()` whether more is on its way.
import { createLiveQueryCollection } from '@tanstack/db'
import { errorsOf, queryOf, rowsOf } from './queries.js'

function live(collection, view) {
  const query = createLiveQueryCollection(queryOf(collection, view))
  const subscription = query.subscribeChanges(() => {})
  return {
    read: () => ({ status: query.status, errors: errorsOf(query.health), rows: rowsOf(query.toArray, view) }),
    busy: () => query.status === 'loading' || query.isLoadingSubset,
    close() {
      subscription.unsubscribe()
      return query.cleanup()
    },
  }
}

export async function openView(collection, view) {
  if (!view.hook) return live(collection, view)
  const { render } = await import('./react.js')
  return render(collection, view)
}
