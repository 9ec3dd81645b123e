-- `data` and `content` are JSON, but for snapshots and files. `state` is compressed JSON.

CREATE TABLE revisions (
  hash    TEXT PRIMARY KEY,
  content BLOB NOT NULL
);

-- One row for each work item, and a nameless one for each run that has none.
CREATE TABLE items (
  id      INTEGER PRIMARY KEY,
  name    TEXT UNIQUE,
  version INTEGER NOT NULL, -- a change set commits only if this still stands
  due_at  INTEGER,          -- when the item next needs attention
  state   BLOB NOT NULL,    -- only what is live
  closed  INTEGER           -- 0 or 1 for a work item, and null for a row that only holds a run
);
CREATE INDEX items_listed ON items (closed, id) WHERE closed IS NOT NULL;
CREATE INDEX items_due ON items (due_at) WHERE due_at IS NOT NULL;

-- An item's history. Stream 0 is its timeline, n is run n's journal, and -n is its snapshot.
-- In a journal's stream, topic 1 holds the values that are too large for their events.
CREATE TABLE entries (
  item   INTEGER NOT NULL,
  stream INTEGER NOT NULL,
  seq    INTEGER NOT NULL,
  topic  INTEGER NOT NULL, -- in the timeline: a conversation's number, -1 for a note, -2 - n for a file of n
  data   BLOB NOT NULL,
  PRIMARY KEY (item, stream, seq)
);

CREATE TABLE runs (
  item    INTEGER NOT NULL,
  number  INTEGER NOT NULL,
  parent  INTEGER,
  tool    TEXT NOT NULL,
  status  TEXT NOT NULL,
  began   INTEGER NOT NULL, -- its position in the timeline
  changed INTEGER NOT NULL, -- that of its end, once it has ended
  data    BLOB NOT NULL,
  PRIMARY KEY (item, number)
);
CREATE INDEX runs_by_status ON runs (status, item, number) WHERE parent IS NULL;

-- What came of each request that may be repeated.
CREATE TABLE receipts (
  item INTEGER NOT NULL,
  name TEXT NOT NULL,
  data BLOB NOT NULL,
  PRIMARY KEY (item, name)
);

-- Settings, keys and the like. One that names an item is erased with it.
CREATE TABLE records (
  kind    TEXT NOT NULL,
  name    TEXT NOT NULL,
  item    INTEGER,
  data    BLOB NOT NULL,
  expires INTEGER, -- of a lease, whose data is its owner
  PRIMARY KEY (kind, name)
);
CREATE INDEX records_by_item ON records (item) WHERE item IS NOT NULL;
