-- name: new_revision
UPDATE store_version SET revision = uuid()

-- name: tables
SELECT table_name FROM duckdb_tables() WHERE database_name = 'state' AND schema_name = 'main' ORDER BY 1
