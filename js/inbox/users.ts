// Who the current user is. idbstore/users.go keeps the same keys.
import { nameFor, openDatabase, transact } from './database.js'

async function withUsers<T>(name: string, use: (database: IDBDatabase) => Promise<T>): Promise<T> {
  const database = await openDatabase(nameFor(name), (created) => created.createObjectStore('meta'))
  return use(database).finally(() => database.close())
}

async function readCurrent(database: IDBDatabase): Promise<string | undefined> {
  const request = await transact(database, 'readonly', (transaction) => transaction.objectStore('meta').get('user'))
  return request.result
}

/** Resolves with undefined if no tab has had a user yet. */
export async function currentUser(name: string): Promise<string | null | undefined> {
  const stored = await withUsers(name, readCurrent)
  return stored === undefined ? stored : JSON.parse(stored)
}

/** Makes a user the current one. `commit` may refuse to run the change, by throwing. */
export function claim(
  name: string,
  user: string | null,
  commit: (change: () => Promise<void>) => Promise<void>,
): Promise<void> {
  const claimant = JSON.stringify(user)
  return withUsers(name, async (database) => {
    const current = await readCurrent(database)
    if (current === claimant) return
    const issue = (transaction: IDBTransaction): void => {
      const meta = transaction.objectStore('meta')
      for (const each of [current ?? claimant, claimant]) meta.put(each, `user:${each}`)
      meta.put(claimant, 'user')
      transaction.commit()
    }
    await commit(() => transact(database, 'readwrite', issue))
  })
}

/** Whether anyone has signed in under a name. The guest's stored rows may then be anyone's. */
export async function hasHadUser(name: string): Promise<boolean> {
  const keys = await withUsers(name, (database) =>
    transact(database, 'readonly', (transaction) => transaction.objectStore('meta').getAllKeys()),
  )
  return keys.result.some((key) => key !== 'user' && key !== 'user:null')
}
