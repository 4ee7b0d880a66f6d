ALTER TABLE incident_rows ADD COLUMN premises TEXT;
