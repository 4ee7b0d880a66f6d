SELECT count(*) > 0 FROM duckdb_tables() WHERE schema_name = 'private' AND table_name = 'backup_mark'
