ALTER TABLE hotspot_history ADD COLUMN bounds TEXT;
ALTER TABLE hotspot_lists ADD COLUMN desks INTEGER;

CREATE TABLE private.institutions (class TEXT, name TEXT, wkb BLOB);
CREATE TABLE kept_off (forecast TEXT, kind TEXT, name TEXT, district TEXT, incidents INTEGER);
CREATE TABLE border_hotspots (forecast TEXT, hotspot_id INTEGER, district TEXT);
CREATE TABLE district_places (
    forecast TEXT, district TEXT, position INTEGER, label TEXT, bounds TEXT,
    expected DOUBLE, lon DOUBLE, lat DOUBLE, wkt TEXT
);
CREATE TABLE traced_streets (forecast TEXT, name TEXT, wkt TEXT);

CREATE VIEW district_hotspots AS
SELECT district AS shown_to, * FROM hotspots WHERE district IS NOT NULL
UNION ALL
SELECT b.district AS shown_to, h.* FROM hotspots AS h JOIN border_hotspots AS b USING (forecast, hotspot_id)
ORDER BY forecast, shown_to, rank;
