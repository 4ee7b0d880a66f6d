SELECT forecast, model, periods, baseline AS "best baseline", format('{:+.1f}%', 100 * gain) AS "more caught",
       format('{:+.1f}% to {:+.1f}%', 100 * lower, 100 * upper) AS "90% interval",
       CASE WHEN lower > 0 THEN 'better' WHEN upper < 0 THEN 'worse' ELSE 'no clear difference' END AS verdict
FROM model_gains ORDER BY forecast, gain DESC
