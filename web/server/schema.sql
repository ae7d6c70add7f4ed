CREATE TABLE IF NOT EXISTS users (
  name TEXT PRIMARY KEY
) STRICT;

CREATE TABLE IF NOT EXISTS lists (
  id       INTEGER PRIMARY KEY AUTOINCREMENT,
  user     TEXT NOT NULL REFERENCES users,
  name     TEXT NOT NULL,
  position REAL NOT NULL,
  UNIQUE (user, id)
) STRICT;

-- No cascade: a list can go only after its todos.
CREATE TABLE IF NOT EXISTS todos (
  user     TEXT NOT NULL,
  id       TEXT NOT NULL,
  list_id  INTEGER NOT NULL,
  title    TEXT NOT NULL,
  done     INTEGER NOT NULL,
  position REAL NOT NULL,
  PRIMARY KEY (user, id),
  FOREIGN KEY (user, list_id) REFERENCES lists (user, id)
) STRICT;

CREATE INDEX IF NOT EXISTS todos_by_list ON todos (user, list_id);

-- The reply to each Idempotency-Key.
CREATE TABLE IF NOT EXISTS replies (
  user   TEXT NOT NULL,
  key    TEXT NOT NULL,
  status INTEGER NOT NULL,
  body   TEXT NOT NULL,
  PRIMARY KEY (user, key)
) STRICT;

-- Each write that was applied. It knows nothing of keys, so a write that was applied twice is here twice.
CREATE TABLE IF NOT EXISTS applied (
  number INTEGER PRIMARY KEY,
  user   TEXT NOT NULL,
  method TEXT NOT NULL,
  path   TEXT NOT NULL,
  body   TEXT NOT NULL
) STRICT;
