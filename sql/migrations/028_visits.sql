CREATE TABLE private.visit_reads (
    read_id INTEGER, source TEXT, batch TEXT, stamp TEXT, settings TEXT, fences TEXT,
    first_hour DOUBLE, last_hour DOUBLE, usable BIGINT, unusable BIGINT
);
CREATE TABLE private.visit_hours (read_id INTEGER, hour DOUBLE, rows BIGINT);
CREATE TABLE private.visit_stops (read_id INTEGER, layer TEXT, place BIGINT, unit TEXT, started DOUBLE, ended DOUBLE);

CREATE TABLE visits (forecast TEXT, hotspot_id INTEGER, unit TEXT, arrived_at TIMESTAMP, minutes DOUBLE, day DATE);
CREATE TABLE patrol_minutes (forecast TEXT, hotspot_id INTEGER, day DATE, visits INTEGER, minutes DOUBLE);
CREATE TABLE stops_made (
    plan_id INTEGER, car INTEGER, "order" INTEGER, forecast TEXT, day DATE, shift TEXT, district TEXT,
    hotspot_id INTEGER, label TEXT, wkt TEXT, planned_minutes INTEGER, minutes DOUBLE, outcome TEXT
);
