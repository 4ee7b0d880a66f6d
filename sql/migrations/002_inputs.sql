-- `wkt`, `lon` and `lat` are in longitude and latitude; `wkb`, `x` and `y` are in the area's CRS.
CREATE TABLE area (
    name TEXT, timezone TEXT, simulated BOOLEAN, crs TEXT,
    west DOUBLE, south DOUBLE, cell_size DOUBLE, grid_rows INTEGER, grid_columns INTEGER,
    cell_size_m DOUBLE, area_m2 DOUBLE, wkt TEXT
);
CREATE TABLE cells (cell_id INTEGER, area_m2 DOUBLE, lon DOUBLE, lat DOUBLE, district TEXT, wkt TEXT);
CREATE TABLE districts (district TEXT, wkt TEXT);
CREATE TABLE streets (name TEXT, major BOOLEAN, wkt TEXT);

CREATE TABLE sources (
    source TEXT, kind TEXT,  -- incidents, places, demographics
    origin TEXT,             -- a file name, or an address without secrets
    credit TEXT, live BOOLEAN, rows_read BIGINT, rows_usable BIGINT
);

-- Naming a column's compression spares DuckDB from trying them all, which is slow on a large write.
CREATE TABLE incident_rows (
    source TEXT USING COMPRESSION dictionary,
    id TEXT USING COMPRESSION uncompressed,
    occurred_at TIMESTAMP USING COMPRESSION bitpacking,  -- local time
    ended_at TIMESTAMP,
    precision TEXT USING COMPRESSION dictionary,         -- time, day, month
    offence TEXT USING COMPRESSION dictionary,
    count INTEGER,
    address TEXT USING COMPRESSION dictionary,
    district TEXT USING COMPRESSION dictionary,
    lon DOUBLE USING COMPRESSION uncompressed, lat DOUBLE USING COMPRESSION uncompressed,
    x DOUBLE USING COMPRESSION uncompressed, y DOUBLE USING COMPRESSION uncompressed,
    cell_id INTEGER USING COMPRESSION bitpacking,
    -- NULL if usable; else filtered, no_date, no_position, outside_area, no_count, duplicate or same_case.
    reason TEXT USING COMPRESSION dictionary
);

-- Positions where a geocoder piles up what it cannot place.
CREATE TABLE default_points (x DOUBLE, y DOUBLE, lon DOUBLE, lat DOUBLE, incidents BIGINT, evidence TEXT);

CREATE VIEW incidents AS
SELECT i.* EXCLUDE (reason), d.x IS NOT NULL AS on_default_point
FROM incident_rows AS i LEFT JOIN default_points AS d USING (x, y)
WHERE reason IS NULL;

CREATE VIEW rejected_incidents AS
SELECT source, reason, id, occurred_at, offence, count, lon, lat FROM incident_rows WHERE reason IS NOT NULL;

CREATE TABLE places (source TEXT, class TEXT, name TEXT, known_on DATE, lon DOUBLE, lat DOUBLE);

-- Predictors are area-weighted means; `population` and each `group` are people in the cell.
CREATE TABLE cell_demographics (cell_id INTEGER, role TEXT, name TEXT, value DOUBLE);

-- The exact shapes behind `area` and `cells`. A whole square has no `wkb`.
CREATE TABLE private.boundary (wkb BLOB);
CREATE TABLE private.cell_shapes (cell_id INTEGER, wkb BLOB);
CREATE TABLE private.district_shapes (position INTEGER, district TEXT, wkb BLOB);

-- Unlike `places`, this includes those just outside the area, which count for nearness.
CREATE TABLE private.place_shapes (position INTEGER, class TEXT, name TEXT, known_on DATE, wkb BLOB);
CREATE TABLE private.place_classes (class TEXT);

-- Each step's warnings, kept for the runs that skip it.
CREATE TABLE private.input_warnings (step TEXT, source TEXT, kind TEXT, message TEXT);
