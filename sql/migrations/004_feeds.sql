-- One row for each remote source. Times are UTC, but `newest_row` is local.
CREATE TABLE feeds (
    source TEXT NOT NULL,
    origin TEXT NOT NULL,     -- an address without secrets
    last_attempt TIMESTAMP,
    last_success TIMESTAMP,
    rows BIGINT,
    newest_row TIMESTAMP,
    error TEXT                -- NULL if the last attempt succeeded
);

-- Each mirror's rows are in private.mirror_<mirror>; a pull under way collects in private.staged_<mirror>.
CREATE TABLE private.mirrors (
    mirror TEXT NOT NULL,
    origin TEXT,
    version TEXT,             -- a digest of the rows; NULL until a pull has finished
    geometry TEXT,
    crs TEXT,
    feed_columns TEXT[],      -- those that the feed had at the last pull
    clock TEXT[],             -- those that dated its rows
    stamp TEXT,               -- the server's own mark of the content, if it gives one
    bookmark JSON,            -- where an unfinished first pull stopped
    last_attempt TIMESTAMP,
    last_success TIMESTAMP,
    rows BIGINT,
    newest_row TIMESTAMP,
    error TEXT
);

CREATE TABLE private.source_mirrors (source TEXT NOT NULL, mirror TEXT NOT NULL);
