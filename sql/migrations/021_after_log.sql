-- What the log has replaced.
DROP TABLE private.file_chunks;
DROP TABLE private.file_parts;
ALTER TABLE private.mirrors DROP COLUMN notices;
ALTER TABLE private.mirrors DROP COLUMN gaps_until;
ALTER TABLE private.mirrors DROP COLUMN blanks_until;
