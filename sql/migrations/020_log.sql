-- History becomes a log that only grows. `store/upgrade_to_log.py` fills it from the older tables.
-- A `history` is a key of `private.mirrors`, and its rows are numbered from 0 in the order in which they came.

CREATE TABLE delivery_log (
    delivery_id INTEGER NOT NULL,
    history TEXT NOT NULL,
    source TEXT NOT NULL,
    origin TEXT,
    received_at TIMESTAMP NOT NULL,  -- UTC
    stamp TEXT,
    since DATE,
    rows BIGINT NOT NULL,
    added BIGINT NOT NULL DEFAULT 0,
    changed BIGINT NOT NULL DEFAULT 0,
    withdrawn BIGINT NOT NULL DEFAULT 0,
    outcome TEXT NOT NULL,           -- accepted, held, undone
    reason TEXT,
    reconciled BOOLEAN NOT NULL DEFAULT false,
    reuses_ids BOOLEAN,
    notices JSON
);

CREATE TABLE private.log_layouts (
    history TEXT NOT NULL, layout INTEGER NOT NULL, origin TEXT, geometry TEXT, crs TEXT, settings JSON
);
CREATE TABLE private.log_chunks (
    history TEXT NOT NULL, layout INTEGER NOT NULL, first_row BIGINT NOT NULL, rows INTEGER NOT NULL,
    digests BIGINT NOT NULL, content BIGINT NOT NULL,  -- blob ids
    erased INTEGER[] NOT NULL                          -- the positions of the rows that `forget` has emptied
);
CREATE TABLE private.log_sent (
    delivery_id INTEGER NOT NULL, file INTEGER NOT NULL, first_row BIGINT NOT NULL, rows INTEGER NOT NULL
);
CREATE TABLE private.log_changes (
    delivery_id INTEGER NOT NULL, state TINYINT NOT NULL, first_row BIGINT NOT NULL, rows INTEGER NOT NULL
);
CREATE TABLE private.log_readings (
    history TEXT NOT NULL, layout INTEGER NOT NULL, purpose TEXT NOT NULL, version TEXT NOT NULL,
    content BIGINT NOT NULL  -- the name of a file in the work folder
);
CREATE TABLE private.log_blobs (
    blob_id BIGINT NOT NULL, position INTEGER NOT NULL, piece BLOB USING COMPRESSION uncompressed
);

CREATE TABLE withdrawn_rows (
    source TEXT, id TEXT, occurred_at TIMESTAMP, offence TEXT, count INTEGER, delivery_id INTEGER
);

-- The marks so far were of an id or of a row's look. Neither said which row, nor in which years an id held.
ALTER TABLE private.erasures ADD COLUMN erased_row BIGINT;
ALTER TABLE private.erasures ADD COLUMN first_year INTEGER DEFAULT 0;
ALTER TABLE private.erasures ADD COLUMN last_year INTEGER;
