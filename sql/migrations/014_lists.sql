ALTER TABLE hotspot_lists ADD COLUMN counts TEXT;
ALTER TABLE hotspot_lists ADD COLUMN withdrawn_on DATE;
ALTER TABLE hotspot_lists ADD COLUMN withdrawn_because TEXT;
UPDATE hotspot_lists SET counts = json_object('patterns', offences);

DROP TABLE private.recent_forecast;
DROP TABLE private.tested_forecast;
DROP TABLE private.cache;
CREATE TABLE private.cache (forecast TEXT NOT NULL, program TEXT NOT NULL, fingerprint TEXT NOT NULL, content BLOB NOT NULL);
