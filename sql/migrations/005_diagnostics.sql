-- Every search is kept, so that a replay can use the settings of its own day. `settings` is JSON.
CREATE TABLE tuning_results (
    forecast TEXT, model TEXT, tuned_on DATE, settings TEXT,
    rmse DOUBLE, rmse_sd DOUBLE, r2 DOUBLE,  -- over the ten folds
    chosen BOOLEAN, inputs TEXT              -- a fingerprint of the training table
);
CREATE VIEW tuned_settings AS
SELECT forecast, model, tuned_on, settings, rmse, r2 FROM tuning_results WHERE chosen;

-- The searches behind the newest run.
CREATE VIEW current_tuning AS
SELECT t.* EXCLUDE (inputs)
FROM tuning_results AS t JOIN forecast_summary AS s USING (forecast)
WHERE t.tuned_on <= s.as_of
QUALIFY t.tuned_on = max(t.tuned_on) OVER (PARTITION BY t.forecast, t.model);

-- The rest describe the newest run. `sample` is `in` for the training rows, and `out` for a replay's test
-- period or else the newest backtest period. A loss is the mean negative log-likelihood.
CREATE TABLE model_fit (
    forecast TEXT, model TEXT, sample TEXT, period_start DATE, period_end DATE,
    alpha DOUBLE, alpha_sample TEXT,         -- the sample on which alpha was fitted
    nb2_loss DOUBLE, poisson_loss DOUBLE, poisson_deviance DOUBLE, rmse DOUBLE, r2 DOUBLE, roc_auc DOUBLE
);
CREATE VIEW model_errors AS
SELECT forecast, model, t.tuned_on, t.rmse AS cv_rmse, t.r2 AS cv_r2,
       f.period_start, f.period_end, f.rmse AS test_rmse, f.r2 AS test_r2
FROM (FROM model_fit WHERE sample = 'out') AS f
FULL JOIN (FROM current_tuning WHERE chosen) AS t USING (forecast, model);

CREATE TABLE count_calibration (
    forecast TEXT, model TEXT, sample TEXT, count INTEGER, or_more BOOLEAN,
    observed_cells DOUBLE, nb2_cells DOUBLE, poisson_cells DOUBLE,
    observed_share DOUBLE, nb2_share DOUBLE, poisson_share DOUBLE
);
CREATE TABLE ranking_curves (
    forecast TEXT, model TEXT, sample TEXT, top INTEGER,
    caught DOUBLE, caught_share DOUBLE, area_share DOUBLE, pai DOUBLE, pei DOUBLE, rri DOUBLE
);
CREATE TABLE forecast_against_actual (
    forecast TEXT, model TEXT, sample TEXT, expected DOUBLE, actual DOUBLE, cells INTEGER
);
CREATE TABLE predictor_means (forecast TEXT, feature TEXT, inside DOUBLE, outside DOUBLE, sd DOUBLE);

-- Each model's importances sum to one.
CREATE TABLE variable_importance (forecast TEXT, model TEXT, feature TEXT, importance DOUBLE);

CREATE TABLE model_coefficients (
    forecast TEXT, model TEXT, term TEXT, coefficient DOUBLE,
    log_shift DOUBLE,                        -- if set, the term is log(predictor + log_shift)
    rate_ratio DOUBLE, per TEXT,             -- doubling, standard deviation, whole score; none for the base rate
    has_effect BOOLEAN,                      -- risk_terrain only
    alpha DOUBLE
);
-- `loading` is NULL in a group with no effect. A measure enters as its share of `peak`.
CREATE TABLE terrain_loadings (
    forecast TEXT, model TEXT, place_group TEXT, feature TEXT, loading DOUBLE, rate_ratio DOUBLE, peak DOUBLE
);

CREATE TABLE cubist_rules (
    forecast TEXT, model TEXT, rule_id INTEGER, committee INTEGER, rule INTEGER, conditions TEXT, formula TEXT,
    training_rows INTEGER, mean DOUBLE, lowest DOUBLE, highest DOUBLE
);
CREATE TABLE cubist_rule_cells (forecast TEXT, model TEXT, rule_id INTEGER, cell_ids INTEGER[]);
CREATE VIEW cubist_cell_rules AS
SELECT c.cell_id, r.*
FROM (SELECT forecast, rule_id, unnest(cell_ids) AS cell_id FROM cubist_rule_cells) AS c
JOIN cubist_rules AS r USING (forecast, rule_id);

-- `per_sd` is the coefficient times its predictor's standard deviation over the cells.
CREATE TABLE cubist_coefficients (
    forecast TEXT, model TEXT, rule_id INTEGER, feature TEXT, coefficient DOUBLE, per_sd DOUBLE
);
CREATE VIEW cubist_coefficient_boxes AS
SELECT forecast, feature, scale, count(*) AS rules,
       min(value) AS lowest, quantile_cont(value, 0.1) AS p10, quantile_cont(value, 0.25) AS q1,
       median(value) AS median,
       quantile_cont(value, 0.75) AS q3, quantile_cont(value, 0.9) AS p90, max(value) AS highest
FROM cubist_coefficients UNPIVOT (value FOR scale IN (coefficient, per_sd))
GROUP BY forecast, feature, scale;

-- A row counts as geocoded if it has a position, inside the area or not, that is no geocoder's default.
CREATE VIEW geocoding_by_year AS
SELECT source, year(occurred_at)::INTEGER AS year, count(*) AS incidents,
       count(*) FILTER (reason IS DISTINCT FROM 'no_position' AND d.x IS NULL) AS geocoded,
       geocoded / count(*) AS share, share >= 0.95 AS meets_rule
FROM incident_rows AS i LEFT JOIN default_points AS d USING (x, y)
WHERE occurred_at IS NOT NULL AND coalesce(reason, '') NOT IN ('filtered', 'duplicate')
GROUP BY source, year;

-- `past_year` is the incidents in the year before the list was issued, and `caught` those in its period so
-- far, which for a replay is the test period.
CREATE VIEW top_hotspots AS
WITH counted AS (
    SELECT forecast, hotspot_id,
           sum(i.count) FILTER (i.occurred_at < h.period_start) AS before,
           sum(i.count) FILTER (i.occurred_at >= h.period_start) AS during
    FROM hotspot_incidents AS i JOIN hotspots AS h USING (forecast, hotspot_id)
    WHERE i.occurred_at >= h.period_start - INTERVAL 1 YEAR AND i.occurred_at < h.period_end
    GROUP BY forecast, hotspot_id
), listed AS (
    SELECT h.* EXCLUDE (caught), coalesce(before, 0)::BIGINT AS past_year, coalesce(during, 0)::BIGINT AS caught
    FROM hotspots AS h LEFT JOIN counted USING (forecast, hotspot_id)
)
SELECT forecast, rank, hotspot_id, label AS address, lon, lat, area_m2, expected, past_year, caught,
       sum(area_m2) OVER so_far AS cumulative_area_m2,
       cumulative_area_m2 / (SELECT any_value(a.area_m2) FROM area AS a) AS cumulative_area_share,
       sum(expected) OVER so_far AS cumulative_expected,
       (sum(past_year) OVER so_far)::BIGINT AS cumulative_past_year,
       (sum(caught) OVER so_far)::BIGINT AS cumulative_caught
FROM listed
WINDOW so_far AS (PARTITION BY forecast ORDER BY rank)
ORDER BY forecast, rank;
