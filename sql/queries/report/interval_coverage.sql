SELECT kind, unit, sum(units) AS units, weighted_avg(inside, units) AS inside, weighted_avg(promised, units) AS promised
FROM interval_coverage WHERE forecast = $forecast GROUP BY ALL ORDER BY kind DESC, unit DESC
