CREATE TABLE IF NOT EXISTS models (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    scope TEXT NOT NULL,
    rule TEXT NOT NULL,
    bands TEXT NOT NULL,
    family TEXT NOT NULL DEFAULT '',
    data_sha256 TEXT,
    ready_made TEXT,
    learnt_from TEXT,
    comparison TEXT,
    replaced_by TEXT,
    other_line TEXT
);
CREATE TABLE IF NOT EXISTS readings (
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
    day TEXT NOT NULL DEFAULT '',
    send TEXT,
    file INTEGER NOT NULL DEFAULT 0,
    in_training INTEGER NOT NULL DEFAULT 0,
    distance REAL,
    send_drift TEXT NOT NULL DEFAULT '',
    day_drift TEXT NOT NULL DEFAULT '',
    circumstances TEXT NOT NULL DEFAULT '{}',
    watered INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS readings_of_plant ON readings (plant_key, day);
CREATE INDEX IF NOT EXISTS readings_of_day ON readings (model, day);
CREATE INDEX IF NOT EXISTS readings_of_send ON readings (send);
CREATE INDEX IF NOT EXISTS labelled_readings ON readings (model) WHERE label IS NOT NULL;
CREATE INDEX IF NOT EXISTS watered_readings ON readings (model) WHERE watered;
CREATE INDEX IF NOT EXISTS usable_values ON readings (model, json_extract(scores, '$[0]')) WHERE status = 'ok';
CREATE TABLE IF NOT EXISTS inputs (
    reading INTEGER PRIMARY KEY REFERENCES readings ON DELETE CASCADE,
    sketch BLOB NOT NULL,
    content BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS held_out (
    reading INTEGER NOT NULL REFERENCES readings ON DELETE CASCADE,
    model TEXT NOT NULL REFERENCES models,
    prediction REAL NOT NULL,
    PRIMARY KEY (reading, model)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS sends (key TEXT PRIMARY KEY, undone INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS watered_plants (key TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS plants (
    key TEXT PRIMARY KEY,
    read_on TEXT NOT NULL,
    decision TEXT NOT NULL,
    urgency REAL,
    standing TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS plants_by_day ON plants (read_on, decision, urgency, key);
