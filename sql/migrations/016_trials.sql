ALTER TABLE impacts ADD COLUMN picked_on_months INTEGER;
ALTER TABLE impacts ADD COLUMN tests INTEGER;
ALTER TABLE impacts ADD COLUMN test_lean DOUBLE;
ALTER TABLE impacts ADD COLUMN correction DOUBLE;
ALTER TABLE impacts ADD COLUMN test_error DOUBLE;
ALTER TABLE impacts ADD COLUMN test_false_verdicts INTEGER;
CREATE TABLE impact_tests (
    impact_id INTEGER, zone TEXT, period_start DATE, period_end DATE, observed DOUBLE, expected DOUBLE,
    relative_change DOUBLE, relative_low DOUBLE, relative_high DOUBLE, verdict TEXT
);
