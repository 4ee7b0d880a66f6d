CREATE TABLE weekly_sheet (
    district TEXT, category TEXT, span TEXT, period_start DATE, period_end DATE,
    incidents INTEGER, estimate DOUBLE,
    before_start DATE, before_end DATE, before INTEGER, before_estimate DOUBLE,
    change_on_before DOUBLE, verdict_on_before TEXT,
    last_year_start DATE, last_year_end DATE, last_year INTEGER, last_year_estimate DOUBLE,
    change_on_last_year DOUBLE, verdict_on_last_year TEXT
);

ALTER TABLE alerts ADD COLUMN block TEXT;
ALTER TABLE alerts ADD COLUMN block_incidents INTEGER;
