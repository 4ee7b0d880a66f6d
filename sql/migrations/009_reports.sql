-- Reports that are kept for good. `path` is relative to reports/, and `content` is the page, gzipped,
-- so that a restored backup brings back the files.
CREATE TABLE private.kept_reports (
    path TEXT NOT NULL,
    kind TEXT NOT NULL,  -- briefing, year_end
    forecast TEXT, district TEXT, list_id INTEGER, as_of DATE, replay BOOLEAN,
    content BLOB NOT NULL
);
CREATE VIEW private.kept_report_list AS
SELECT * EXCLUDE (content) FROM private.kept_reports ORDER BY as_of DESC, list_id DESC, path;

-- The current pages, by file name. Only these are ever removed, so files that users add are safe.
CREATE TABLE private.current_pages (name TEXT NOT NULL);
