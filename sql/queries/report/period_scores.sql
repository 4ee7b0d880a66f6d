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
