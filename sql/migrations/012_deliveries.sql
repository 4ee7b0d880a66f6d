-- Files of incidents now have a mirror too, as portals do.
ALTER TABLE private.mirrors ADD COLUMN file_source TEXT;  -- the name of the source whose files it keeps
ALTER TABLE private.mirrors ADD COLUMN notices JSON;      -- what was said of their last delivery
ALTER TABLE private.mirrors ADD COLUMN served BIGINT;     -- the server's count of all its rows at the last pull
ALTER TABLE private.mirrors ADD COLUMN gaps_until DATE;   -- missing days up to this one were accepted
ALTER TABLE private.mirrors ADD COLUMN blanks_until DATE; -- and so were blanked positions

-- `content` is Parquet, and `settings` the keys by which it is read.
CREATE TABLE private.file_chunks (
    mirror TEXT NOT NULL, part INTEGER NOT NULL, chunk INTEGER NOT NULL, content BLOB USING COMPRESSION uncompressed
);
CREATE TABLE private.file_parts (
    mirror TEXT NOT NULL, part INTEGER NOT NULL, origin TEXT, geometry TEXT, crs TEXT, settings JSON
);

CREATE TABLE private.erasures (source TEXT NOT NULL, mirror TEXT NOT NULL, mark UBIGINT NOT NULL);

CREATE TABLE private.troubles (source TEXT, kind TEXT NOT NULL, since TIMESTAMP NOT NULL);

-- Until now a file's only history was `incident_rows`. The next ingest takes it from there.
INSERT INTO private.mirrors (mirror, file_source, origin, stamp)
SELECT 'file_' || md5(source)[:12], source, origin, 'inherited' FROM sources WHERE kind = 'incidents' AND NOT live;
