-- The newest run, a row a forecast.
CREATE TABLE forecast_summary (
    forecast TEXT, as_of DATE, replay BOOLEAN, horizon TEXT, period_start DATE, period_end DATE,
    data_until DATE,                               -- the day after the last one that the feed has covered
    expected DOUBLE, lower INTEGER, upper INTEGER, -- the whole area, with its 90% interval
    published_model TEXT, published_reason TEXT,
    list_id INTEGER                                -- the list in force
);
CREATE TABLE forecast_offences (forecast TEXT, offence TEXT);
CREATE VIEW forecast_incidents AS
SELECT o.forecast, i.* FROM incidents AS i JOIN forecast_offences AS o ON i.offence IS NOT DISTINCT FROM o.offence;

CREATE TABLE coverage_gaps (forecast TEXT, gap_start DATE, gap_end DATE);
CREATE TABLE exclusions (forecast TEXT, name TEXT, wkt TEXT);
CREATE TABLE cell_features (forecast TEXT, cell_id INTEGER, feature TEXT, value DOUBLE);

CREATE TABLE forecasts (
    forecast TEXT, model TEXT, period_start DATE, period_end DATE, cell_id INTEGER, expected DOUBLE
);
CREATE TABLE latest_forecast (
    forecast TEXT, model TEXT, period_start DATE, period_end DATE, cell_id INTEGER, expected DOUBLE,
    lower INTEGER, upper INTEGER, p_any DOUBLE
);
CREATE TABLE blend_weights (forecast TEXT, model TEXT, weight DOUBLE);

-- Lists are never changed or deleted.
CREATE TABLE hotspot_lists (
    list_id INTEGER, forecast TEXT, run_id INTEGER, replay BOOLEAN,
    period_start DATE, period_end DATE,            -- a list is issued on its period's first day
    model TEXT, shape TEXT,                        -- fitted, cells
    note TEXT,                                     -- why it is short, or made of cells
    offences TEXT[],                               -- the patterns as configured; NULL for the default
    settings TEXT,                                 -- a fingerprint of the configuration behind it
    previous_list_id INTEGER, area_share DOUBLE, baseline_area_share DOUBLE,
    expected DOUBLE, lower INTEGER, upper INTEGER, -- all its hotspots together
    area_expected DOUBLE                           -- the whole area, as forecast that day
);
CREATE TABLE hotspot_history (
    list_id INTEGER, forecast TEXT, replay BOOLEAN, period_start DATE, period_end DATE,
    hotspot_id INTEGER, rank INTEGER, label TEXT, district TEXT,
    cell_id INTEGER,                               -- the cell that gives its district, in that day's grid
    status TEXT,                                   -- new, staying
    expected DOUBLE, lower INTEGER, upper INTEGER, area_m2 DOUBLE, lon DOUBLE, lat DOUBLE, wkt TEXT
);
-- What plain past counts would have listed on the same day: as many cells, with the most incidents.
CREATE TABLE baseline_history (list_id INTEGER, forecast TEXT, model TEXT, rank INTEGER, wkt TEXT);

CREATE TABLE hotspot_progress (forecast TEXT, hotspot_id INTEGER, caught INTEGER);

CREATE VIEW hotspots AS
SELECT h.*, p.caught
FROM hotspot_history AS h
JOIN forecast_summary USING (forecast, list_id)
LEFT JOIN hotspot_progress AS p USING (forecast, hotspot_id)
ORDER BY h.forecast, h.rank;

CREATE VIEW dropped_hotspots AS
SELECT old.* REPLACE ('dropped' AS status)
FROM forecast_summary AS s
JOIN hotspot_lists AS l USING (list_id)
JOIN hotspot_history AS old ON old.list_id = l.previous_list_id
ANTI JOIN hotspot_history AS kept ON kept.list_id = l.list_id AND kept.hotspot_id = old.hotspot_id;

-- The distinct incident positions inside each hotspot in force.
CREATE TABLE hotspot_positions (forecast TEXT, hotspot_id INTEGER, x DOUBLE, y DOUBLE);
CREATE VIEW hotspot_incidents AS
SELECT p.hotspot_id, i.* FROM forecast_incidents AS i JOIN hotspot_positions AS p USING (forecast, x, y);

CREATE TABLE list_scores (
    list_id INTEGER, scored_until DATE, matured BOOLEAN,
    unknown_days INTEGER,                          -- before `scored_until`, that the feed did not cover
    incidents INTEGER, caught INTEGER, baseline_caught INTEGER
);
CREATE VIEW track_record AS
SELECT forecast, list_id, period_start, period_end, scored_until, matured, unknown_days,
       area_share, baseline_area_share,
       expected, lower, upper, incidents, caught, baseline_caught
FROM hotspot_lists JOIN list_scores USING (list_id)
WHERE NOT replay;

-- `kind` is backtest, or test for a replay's own period. Besides the models, `model` can be `hotspots`, the
-- list that would have been published, or `baseline_list`. `top` is NULL for a metric of all cells.
-- Metrics: incidents, caught, area_share, pai, pei, rri, auc, rmse, r2, poisson_deviance.
CREATE TABLE metrics (
    forecast TEXT, model TEXT, kind TEXT, period_start DATE, period_end DATE, metric TEXT, top INTEGER, value DOUBLE
);
-- Incidents caught over the best baseline's, less one, with a 90% interval.
CREATE TABLE model_gains (
    forecast TEXT, model TEXT, baseline TEXT, periods INTEGER, gain DOUBLE, lower DOUBLE, upper DOUBLE
);
-- Cells in bins of forecast chance of any incident, beside the share that had one.
CREATE TABLE reliability (forecast TEXT, p_any DOUBLE, observed DOUBLE, cells INTEGER);
-- The share inside their 90% intervals, beside the chance that the model gave those whole-number intervals.
CREATE TABLE interval_coverage (
    forecast TEXT, kind TEXT, period_start DATE, unit TEXT,  -- cells, hotspots, area
    units INTEGER, inside DOUBLE, promised DOUBLE
);
