-- Reports that are kept for good. `path` is relative to reports/, and `content` is the page, gzipped,
-- so that a restored backup brings back the files.
CREATE TABLE private.kept_reports (
    path TEXT NOT NULL,
    kind TEXT NOT NULL,  -- briefing, year_end
    forecast TEXT, district TEXT, list_id INTEGER, as_of DATE, replay BOOLEAN,
    content BLOB NOT NULL
);

-- The current pages, by file name. Only these are ever removed, so files that users add are safe.
CREATE TABLE private.current_pages (name TEXT NOT NULL);
