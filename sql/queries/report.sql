-- name: caught_by_top
SELECT kind, model, top, sum(value) AS caught FROM metrics
WHERE forecast = $forecast AND metric = 'caught' AND model NOT IN ('hotspots', 'baseline_list')
GROUP BY ALL ORDER BY ALL

-- name: contact
SELECT arg_max_null(json_extract_string(configuration, '$.output.contact'), run_id) AS contact FROM runs WHERE configuration IS NOT NULL

-- name: demographic_predictors
SELECT DISTINCT name FROM cell_demographics WHERE role = 'predictor' ORDER BY name

-- name: district_runs
-- Each unbroken run of one district's cells along a row of the grid.
WITH placed AS (
    SELECT district, (cell_id - 1) // grid_columns AS "row", (cell_id - 1) % grid_columns AS "column"
    FROM cells, (SELECT grid_columns FROM area) WHERE district IS NOT NULL
),
runs AS (SELECT *, "column" - row_number() OVER (PARTITION BY district, "row" ORDER BY "column") AS run FROM placed)
SELECT district, "row", min("column") AS "first", max("column") AS "last" FROM runs GROUP BY district, "row", run ORDER BY ALL

-- name: interval_coverage
SELECT kind, unit, sum(units) AS units, weighted_avg(inside, units) AS inside, weighted_avg(promised, units) AS promised,
       -- Two standard errors, and a point that no reader would act on.
       0.01 + 2 * sqrt(weighted_avg(promised * (1 - promised), units) / sum(units)) AS leeway
FROM interval_coverage WHERE forecast = $forecast GROUP BY ALL ORDER BY kind DESC, unit DESC

-- name: left_out_offences
SELECT split_part(why, '; left out because ', -1) AS reason, count(*) AS labels, sum("rows")::BIGINT AS "rows",
       list(label ORDER BY "rows" DESC, label)[:3] AS commonest
FROM offences WHERE NOT counted GROUP BY reason ORDER BY "rows" DESC, reason

-- name: period_scores
-- A row for each model and period. Of the stored sizes of top, the one nearest the list's length is shown.
WITH own AS (SELECT * FROM metrics WHERE forecast = $forecast),
tops AS (SELECT model, arg_min(top, (abs(top - $top), top)) AS chosen FROM own WHERE top IS NOT NULL GROUP BY model),
periods AS (SELECT kind, period_start, max(value) AS incidents FROM own WHERE metric = 'incidents' GROUP BY ALL)
SELECT kind, period_start, period_end, model, max(top) AS top, any_value(incidents) AS incidents,
       max(value) FILTER (metric = 'caught') AS caught,
       max(value) FILTER (metric = 'area_share') AS area_share,
       max(value) FILTER (metric = 'pai') AS pai,
       max(value) FILTER (metric = 'pei') AS pei,
       max(value) FILTER (metric = 'rri') AS rri,
       max(value) FILTER (metric = 'auc') AS auc,
       max(value) FILTER (metric = 'rmse') AS rmse,
       max(value) FILTER (metric = 'r2') AS r2,
       max(value) FILTER (metric = 'poisson_deviance') AS poisson_deviance
FROM own LEFT JOIN tops USING (model) LEFT JOIN periods USING (kind, period_start)
-- A list has one size in each period, whatever it is.
WHERE top IS NULL OR top = chosen OR model IN ('hotspots', 'baseline_list')
GROUP BY ALL
ORDER BY kind DESC, period_start DESC, caught DESC, model

-- name: place_classes
SELECT DISTINCT class FROM places ORDER BY class

-- name: places
-- As in the models, a dated place counts for twelve months.
SELECT class, lon, lat FROM places, (SELECT max(as_of) AS as_of FROM forecast_summary)
WHERE known_on IS NULL OR (known_on >= as_of - INTERVAL 1 YEAR AND known_on < as_of)
ORDER BY ALL

-- name: recent_runs
SELECT * FROM runs ORDER BY run_id DESC LIMIT 15

-- name: rejected_rows
SELECT source, reason, count(*) AS "rows", count(*) / any_value(rows_read) AS share
FROM incident_rows JOIN (SELECT source, rows_read FROM sources WHERE kind = 'incidents') USING (source)
WHERE reason IS NOT NULL
GROUP BY ALL ORDER BY source, "rows" DESC, reason

-- name: placing
-- For the sources that have rows without a position of their own, and a column of addresses.
SELECT source, count(*) FILTER (placed_by IS NULL AND unplaced IS NULL AND x IS NOT NULL) AS given,
       count(*) FILTER (placed_by = 'reference') AS reference, count(*) FILTER (placed_by = 'own_rows') AS own_rows,
       count(*) FILTER (unplaced = 'withheld') AS withheld,
       count(*) FILTER (unplaced = 'no_address') AS no_address,
       count(*) FILTER (unplaced NOT IN ('withheld', 'no_address')) AS missed,
       1 - (missed + no_address) / nullif(count(*) - withheld, 0) AS share
FROM incident_rows
WHERE coalesce(reason, '') NOT IN ('filtered', 'no_date', 'duplicate') AND unplaced IS DISTINCT FROM 'other_town'
GROUP BY source HAVING count(placed_by) + count(unplaced) > 0 ORDER BY source

-- name: unplaced_addresses
-- Sexual and domestic offences are left out, so that no victim's street is listed for them.
SELECT address, unplaced, count(*) AS "rows"
FROM incident_rows LEFT JOIN offences ON offence = label
WHERE reason = 'no_position' AND unplaced NOT IN ('withheld', 'no_address')
  AND category IS DISTINCT FROM 'sexual' AND domestic IS NOT TRUE
GROUP BY ALL

-- name: retractions
SELECT (sum(count) FILTER (count > 0))::BIGINT AS reports, -(sum(count) FILTER (count < 0))::BIGINT AS retractions, sum(count)::BIGINT AS net
FROM incident_rows WHERE reason IS NULL

-- name: rows_by_month
-- The last six years. A month without rows is there, with none.
WITH counted AS (SELECT date_trunc('month', occurred_at) AS month, count(*) AS n FROM incident_rows WHERE reason IS NULL GROUP BY ALL),
-- A few stray dates must not stretch the chart.
span AS (SELECT min(month) AS earliest, max(month) AS latest FROM counted WHERE n >= (SELECT max(n) / 50 FROM counted))
SELECT month::DATE AS month, coalesce(n, 0) AS "rows"
FROM (SELECT unnest(generate_series(greatest(earliest, latest - INTERVAL 71 MONTH), latest, INTERVAL 1 MONTH)) AS month FROM span)
LEFT JOIN counted USING (month)
ORDER BY month

-- name: shaded_demographics
-- Groups are for the audit, and are never mapped.
SELECT role, name, cell_id, value FROM cell_demographics WHERE role <> 'group' AND value IS NOT NULL

-- name: share_with_position
SELECT source, year, share, lag(share) OVER (PARTITION BY source ORDER BY year) AS share_before
FROM geocoding_by_year WHERE year <= (SELECT year(max(data_until) - 1) FROM forecast_summary)
QUALIFY year = max(year) OVER (PARTITION BY source) ORDER BY source

-- name: source_rows
SELECT * FROM sources ORDER BY kind <> 'incidents', kind, source

-- name: streets
SELECT coalesce(name, '') AS name, coalesce(major, false) AS major, wkt FROM streets WHERE wkt LIKE '%LINESTRING%(%' ORDER BY ALL

-- name: streets_from_file
-- Stored streets come from `area.streets`, or else from OpenStreetMap if the configuration uses it, or else from
-- a reference. Plans ask this of the published store.
SELECT coalesce(arg_max(
    json_extract_string(configuration, '$.area.streets') IS NOT NULL OR (
        json_extract_string(configuration, '$.area.boundary.osm') IS NULL
        AND NOT list_contains(json_extract_string(configuration, '$.places[*].osm'), 'true')
    ), run_id), false)
FROM runs

-- name: tenure
SELECT CASE WHEN lists = 1 THEN 'Since this list began'
            WHEN listed_since > as_of - INTERVAL 3 MONTH THEN 'Under 3 months'
            WHEN listed_since > as_of - INTERVAL 1 YEAR THEN '3 months to a year'
            ELSE 'A year or more' END AS span,
       count(*) AS hotspots, min(listed_since) AS since
FROM hotspot_tenure JOIN forecast_summary USING (forecast)
WHERE forecast = $forecast GROUP BY span ORDER BY since DESC

-- name: traced_streets
-- Every forecast traces the same ones.
SELECT DISTINCT name, wkt FROM traced_streets ORDER BY ALL
