-- The published forecast. The `pooled` cells share their total evenly, by area, so that none shows where one
-- incident happened, or where a victim lives.
WITH marked AS (
    SELECT f.*, c.* EXCLUDE (cell_id) FROM latest_forecast AS f JOIN cells AS c USING (cell_id) WHERE forecast = $forecast
),
pool AS (
    SELECT sum(expected) / sum(area_m2) AS density, avg(p_any) AS p_any, min(lower) AS lower,
           quantile_disc(upper, 0.95) AS upper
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
