import type Database from 'libsql'

export type Reply = { status: number; body?: unknown }

export function createReplies(db: Database.Database): void {
  db.exec('CREATE TABLE IF NOT EXISTS replies (user TEXT, key TEXT, reply TEXT NOT NULL, PRIMARY KEY (user, key))')
}

/** Applies a write once, and gives every repeat the first reply. To refuse, `apply` returns before it changes a row. */
export function once(db: Database.Database, user: string, key: string, apply: () => Reply): Reply {
  const run = db.transaction((): Reply => {
    const first = db.prepare('SELECT reply FROM replies WHERE user = ? AND key = ?').get(user, key)
    if (first) return JSON.parse((first as { reply: string }).reply)
    const reply = apply()
    db.prepare('INSERT INTO replies VALUES (?, ?, ?)').run(user, key, JSON.stringify(reply))
    return reply
  })
  return run.immediate()
}
