INSERT INTO private.mirrors (mirror)
SELECT $mirror WHERE NOT EXISTS (FROM private.mirrors WHERE mirror = $mirror)
