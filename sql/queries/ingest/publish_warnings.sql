INSERT INTO data_warnings BY NAME
SELECT 'ingest' AS stage, source, kind, message FROM private.input_warnings ORDER BY ALL
