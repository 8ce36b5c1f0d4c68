CREATE TABLE models (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    scope TEXT NOT NULL,
    policy TEXT NOT NULL,
    bands TEXT NOT NULL
);
CREATE TABLE readings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    model TEXT NOT NULL REFERENCES models,
    plant TEXT NOT NULL,
    plant_key TEXT NOT NULL,
    taken TEXT NOT NULL,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    reason TEXT NOT NULL,
    scores TEXT NOT NULL,
    copy_of INTEGER,
    label TEXT,
    in_training INTEGER NOT NULL DEFAULT 0,
    distance REAL,
    drift TEXT NOT NULL DEFAULT '',
    circumstances TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX readings_of_plant ON readings (plant_key, taken);
CREATE INDEX readings_of_day ON readings (model, taken);
CREATE TABLE inputs (
    reading INTEGER PRIMARY KEY REFERENCES readings ON DELETE CASCADE,
    sketch BLOB NOT NULL,
    content BLOB NOT NULL
);
