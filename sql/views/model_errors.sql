SELECT forecast, model, t.tuned_on, t.rmse AS cv_rmse, t.r2 AS cv_r2,
       f.period_start, f.period_end, f.rmse AS test_rmse, f.r2 AS test_r2
FROM (FROM model_fit WHERE sample = 'out') AS f
FULL JOIN (FROM current_tuning WHERE chosen) AS t USING (forecast, model)
