SELECT kind, model, top, sum(value) AS caught FROM metrics
WHERE forecast = $forecast AND metric = 'caught' AND model NOT IN ('hotspots', 'baseline_list')
GROUP BY ALL ORDER BY ALL
