-- The published forecast. `last_year` and `three_years` are plain counts, and would show where one incident
-- happened: under those models, the cells with fewer than five share their total evenly, by area.
WITH past AS (
    SELECT cell_id, sum(count) AS incidents
    FROM forecast_summary AS s JOIN forecast_incidents AS i USING (forecast)
    WHERE forecast = $forecast AND published_model IN ('last_year', 'three_years') AND NOT on_default_point
      AND occurred_at >= s.as_of - to_years(if(published_model = 'last_year', 1, 3))
      AND occurred_at < least(s.as_of, s.data_until)
    GROUP BY cell_id
),
marked AS (
    SELECT f.*, c.* EXCLUDE (cell_id),
           model IN ('last_year', 'three_years') AND coalesce(past.incidents, 0) < 5 AS pooled
    FROM latest_forecast AS f JOIN cells AS c USING (cell_id) LEFT JOIN past USING (cell_id)
    WHERE forecast = $forecast
),
pool AS (
    SELECT sum(expected) / sum(area_m2) AS density, avg(p_any) AS p_any, min(lower) AS lower, max(upper) AS upper
    FROM marked WHERE pooled
)
SELECT m.forecast, cell_id, district, model, m.period_start, m.period_end,
       round(if(pooled, pool.density * m.area_m2, m.expected), 8) AS expected,
       if(pooled, pool.lower, m.lower) AS lower,
       if(pooled, pool.upper, m.upper) AS upper,
       round(if(pooled, pool.p_any, m.p_any), 8) AS p_any,
       round(m.area_m2, 1) AS area_m2, round(lon, 6) AS lon, round(lat, 6) AS lat,
       pooled, s.replay, area.simulated, m.wkt
FROM marked AS m JOIN forecast_summary AS s USING (forecast), pool, area
WHERE $cell_id IS NULL OR cell_id = $cell_id
ORDER BY cell_id
