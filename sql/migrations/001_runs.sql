-- Everything in `main` is published. Nothing in `private` is.
CREATE SCHEMA private;

-- `revision` changes whenever the results do.
CREATE TABLE store_version AS SELECT 0 AS version, uuid() AS revision;

CREATE TABLE runs (
    run_id INTEGER NOT NULL,
    command TEXT NOT NULL,
    started_at TIMESTAMP NOT NULL,  -- UTC
    finished_at TIMESTAMP,
    as_of DATE,
    replay BOOLEAN,
    outcome TEXT NOT NULL,          -- running, succeeded, failed, interrupted
    message TEXT,
    version TEXT NOT NULL,
    configuration JSON
);

-- Each stage replaces its own rows.
CREATE TABLE data_warnings (stage TEXT NOT NULL, source TEXT, kind TEXT NOT NULL, message TEXT NOT NULL);

CREATE TABLE private.fingerprints (name TEXT NOT NULL, fingerprint TEXT NOT NULL);

-- Results for past periods, as NumPy archives. Safe to empty.
CREATE TABLE private.cache (forecast TEXT NOT NULL, fingerprint TEXT NOT NULL, content BLOB NOT NULL);
