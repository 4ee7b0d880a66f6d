-- name: backtest
SELECT forecast, model, top AS places, periods, baseline AS "best baseline", format('{:+.1f}%', 100 * gain) AS "more caught",
       format('{:+.1f}% to {:+.1f}%', 100 * lower, 100 * upper) AS "90% interval",
       verdict
FROM model_gains ORDER BY forecast, gain DESC

-- name: comparisons
SELECT quoted_comparison.*, area.name AS area FROM quoted_comparison, area ORDER BY forecast

-- name: ingest
SELECT source, coalesce(reason, 'usable') AS outcome, count(*) AS rows
FROM incident_rows GROUP BY source, reason ORDER BY source, reason NULLS FIRST

-- name: run
SELECT s.forecast, s.period_start || ' to ' || (s.period_end - 1) || if(s.replay, ' (replay)', '') AS period,
       s.published_model AS model, round(s.expected)::BIGINT AS expected, s.lower || ' to ' || s.upper AS "90% interval",
       (SELECT count(*) FROM hotspot_history WHERE list_id = s.list_id) AS hotspots, l.period_start AS "listed on"
FROM forecast_summary AS s JOIN hotspot_lists AS l USING (list_id)
ORDER BY s.forecast
