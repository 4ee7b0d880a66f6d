CREATE TABLE tonight (
    forecast TEXT, day DATE, rank INTEGER, label TEXT, bounds TEXT, hotspot_id INTEGER, flare_up_id INTEGER,
    district TEXT, cell_id INTEGER, expected DOUBLE, usual DOUBLE, harm DOUBLE, trend TEXT, why TEXT,
    lon DOUBLE, lat DOUBLE, wkt TEXT
);

CREATE TABLE tonight_record (
    forecast TEXT, until DATE, weeks INTEGER, places INTEGER, incidents INTEGER, caught INTEGER, standing_caught INTEGER
);

CREATE TABLE flare_up_history (
    day DATE, replay BOOLEAN, flare_up_id INTEGER, rank INTEGER, status TEXT, since DATE,
    offence TEXT, category TEXT, label TEXT, blocks TEXT[], district TEXT,
    first_day DATE, last_day DATE, incidents INTEGER, usual DOUBLE,
    weekdays INTEGER[], peak_start_hour INTEGER, peak_end_hour INTEGER,
    draws_cars BOOLEAN, outlook TEXT, lon DOUBLE, lat DOUBLE, wkt TEXT
);

CREATE TABLE flare_up_checks (day DATE, replay BOOLEAN, data_until DATE);

CREATE TABLE flare_up_record (
    category TEXT, flare_ups INTEGER, incidents INTEGER, usual DOUBLE, lift DOUBLE, goes_on BOOLEAN
);

CREATE TABLE private.flare_up_cases (
    flare_up_id INTEGER, source TEXT, offence TEXT, occurred_at TIMESTAMP, x DOUBLE, y DOUBLE
);

ALTER TABLE hotspot_profiles ADD COLUMN now_a_year DOUBLE;
