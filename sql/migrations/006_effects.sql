-- The newest estimate of each treatment, a row a learner, in incidents a cell a year. Intervals are 95%.
CREATE TABLE effects (
    forecast TEXT, treatment TEXT, past_crime BOOLEAN,
    position INTEGER, learner TEXT, headline BOOLEAN,
    estimate DOUBLE, std_error DOUBLE, ci_low DOUBLE, ci_high DOUBLE,  -- NULL if it failed
    rmse_outcome DOUBLE, rmse_treatment DOUBLE, failed BOOLEAN, note TEXT,
    period_start DATE, period_end DATE, mean_outcome DOUBLE,
    cells INTEGER, blocks INTEGER, block_m DOUBLE, controls TEXT[], notes TEXT[]
);

-- A row a zone of each intervention: treated, ring, wdd (both together) and, if asked for, textbook_wdd.
CREATE TABLE impacts (
    impact_id INTEGER, forecast TEXT, name TEXT, period_start DATE, period_end DATE, zone TEXT,
    observed DOUBLE, expected DOUBLE,                      -- expected without the intervention
    change DOUBLE, ci_low DOUBLE, ci_high DOUBLE,          -- incidents; the interval is 95%
    relative_change DOUBLE, relative_low DOUBLE, relative_high DOUBLE,
    z DOUBLE, p_value DOUBLE, verdict TEXT,                -- fell, rose, unclear
    detectable_drop DOUBLE,                                -- the share that would be found four times in five
    controls INTEGER, control_observed DOUBLE,
    baseline DOUBLE, control_baseline DOUBLE,              -- scaled to the covered days of the period
    areas INTEGER, ring_m DOUBLE, covered_days INTEGER, baseline_start DATE, baseline_days INTEGER, notes TEXT[]
);
-- Zones: treated, ring, treated_control, ring_control.
CREATE TABLE impact_areas (impact_id INTEGER, zone TEXT, wkt TEXT);
