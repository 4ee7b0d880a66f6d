-- The next ingest fills it. Until then, cases stay as they were merged.
ALTER TABLE incident_rows ADD COLUMN case_key BIGINT;
