ALTER TABLE hotspot_lists ADD COLUMN counts TEXT;
ALTER TABLE hotspot_lists ADD COLUMN withdrawn_on DATE;
ALTER TABLE hotspot_lists ADD COLUMN withdrawn_because TEXT;
UPDATE hotspot_lists SET counts = json_object('patterns', offences);

DROP TABLE private.recent_forecast;
DROP TABLE private.tested_forecast;
DROP TABLE private.cache;
CREATE TABLE private.cache (forecast TEXT NOT NULL, program TEXT NOT NULL, fingerprint TEXT NOT NULL, content BLOB NOT NULL);

ALTER TABLE list_scores ADD COLUMN final BOOLEAN;
ALTER TABLE list_scores ADD COLUMN reported_share DOUBLE;
UPDATE list_scores SET final = coalesce(
    matured AND scored_until + INTERVAL 1 YEAR <= (SELECT max(data_until) FROM forecast_summary), false
);
DROP VIEW track_record;
CREATE VIEW track_record AS
SELECT forecast, list_id, period_start, period_end, scored_until, matured, unknown_days,
       area_share, baseline_area_share,
       expected, lower, upper, incidents, caught, baseline_caught, final, reported_share
FROM hotspot_lists JOIN list_scores USING (list_id)
WHERE NOT replay AND withdrawn_on IS NULL;

CREATE TABLE private.list_boundaries AS
SELECT md5(wkb) AS boundary, crs, cell_size, wkb FROM private.boundary, area;
CREATE TABLE private.list_origins (list_id INTEGER, boundary TEXT, desks JSON, basis JSON);
INSERT INTO private.list_origins
SELECT list_id, (SELECT boundary FROM private.list_boundaries),
       (SELECT to_json(coalesce(list([x, y]), [])) FROM default_points), NULL
FROM hotspot_lists;
