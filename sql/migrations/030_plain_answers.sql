CREATE TABLE forecast_drivers (forecast TEXT, driver TEXT, ratio DOUBLE, cells INTEGER);

CREATE TABLE baseline_catches (forecast TEXT, baseline TEXT, caught DOUBLE);

ALTER TABLE weekly_sheet ADD COLUMN watch_on_before BOOLEAN;
ALTER TABLE weekly_sheet ADD COLUMN watch_on_last_year BOOLEAN;

CREATE TABLE weekly_labels (
    district TEXT, category TEXT, span TEXT, label TEXT, incidents INTEGER, before INTEGER, last_year INTEGER
);

CREATE TABLE weekly_blocks (
    district TEXT, category TEXT, span TEXT, comparison TEXT, position INTEGER, block TEXT,
    incidents INTEGER, earlier INTEGER
);
