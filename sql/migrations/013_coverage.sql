ALTER TABLE incident_rows ADD COLUMN reported_at TIMESTAMP;  -- local time

CREATE OR REPLACE VIEW incidents AS
SELECT i.* EXCLUDE (reason), d.x IS NOT NULL AS on_default_point
FROM incident_rows AS i LEFT JOIN default_points AS d USING (x, y)
WHERE reason IS NULL;

CREATE TABLE coverage (
    forecast TEXT, kind TEXT, district TEXT, offence TEXT, period_start DATE, period_end DATE,
    share DOUBLE, configured BOOLEAN, message TEXT
);
CREATE TABLE report_delays (
    forecast TEXT, category TEXT, same_day DOUBLE, within_a_week DOUBLE, within_a_month DOUBLE
);
