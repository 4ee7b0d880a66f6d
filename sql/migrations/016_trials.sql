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

CREATE TABLE trial_designs (
    trial_id INTEGER, forecast TEXT, list_id INTEGER, run_id INTEGER, period_start DATE, period_end DATE,
    unit TEXT, seed BIGINT, ring_m DOUBLE, day_start INTEGER, counts TEXT, harm TEXT, analysis TEXT,
    data_until DATE, detectable_drop DOUBLE, planned_drop DOUBLE, power DOUBLE, weeks_needed INTEGER
);
CREATE TABLE trial_endings (trial_id INTEGER, ended_on DATE, ended_because TEXT);
CREATE TABLE trial_places (
    trial_id INTEGER, hotspot_id INTEGER, neighbourhood INTEGER, rate DOUBLE, ring_rate DOUBLE, wkt TEXT
);
CREATE TABLE trial_assignments (trial_id INTEGER, hotspot_id INTEGER, day DATE, patrol BOOLEAN, pair INTEGER);
CREATE TABLE trial_results (
    trial_id INTEGER, measure TEXT, relative_change DOUBLE, ci_low DOUBLE, ci_high DOUBLE,
    p_value DOUBLE, verdict TEXT, with_patrols DOUBLE, without_patrols DOUBLE,
    prevented DOUBLE, prevented_low DOUBLE, prevented_high DOUBLE, data_until DATE, notes TEXT[]
);

CREATE VIEW trials AS
WITH endings AS (
    SELECT trial_id, ended_on, ended_because FROM trial_endings
    UNION ALL
    SELECT trial_id, withdrawn_on, concat_ws(' ', 'Its list was withdrawn.', withdrawn_because)
    -- Every later list has the trial's shapes, and its replacement must be free of them.
    FROM trial_designs AS trial
    JOIN hotspot_lists AS list ON list.forecast = trial.forecast AND list.list_id >= trial.list_id
    WHERE withdrawn_on < trial.period_end
)
SELECT trial.*, ended_on, ended_because, greatest(period_start, coalesce(ended_on, period_end)) AS runs_until
FROM trial_designs AS trial
LEFT JOIN (SELECT DISTINCT ON (trial_id) * FROM endings ORDER BY trial_id, ended_on, ended_because) USING (trial_id);

CREATE VIEW trial_days AS
SELECT trial_id, hotspot_id, day, patrol, day >= runs_until AS called_off
FROM trial_assignments JOIN trials USING (trial_id);
