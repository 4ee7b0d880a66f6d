SELECT s.forecast, s.period_start || ' to ' || (s.period_end - 1) || if(s.replay, ' (replay)', '') AS period,
       s.published_model AS model, round(s.expected)::BIGINT AS expected, s.lower || ' to ' || s.upper AS "90% interval",
       (SELECT count(*) FROM hotspot_history WHERE list_id = s.list_id) AS hotspots, l.period_start AS "listed on"
FROM forecast_summary AS s JOIN hotspot_lists AS l USING (list_id)
ORDER BY s.forecast
