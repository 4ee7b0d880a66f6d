INSERT INTO feeds BY NAME
SELECT source, origin, last_attempt, last_success, rows, newest_row, error
FROM private.source_mirrors JOIN private.mirrors USING (mirror)
ORDER BY source
