SELECT forecast, feature, scale, count(*) AS rules,
       min(value) AS lowest, quantile_cont(value, 0.1) AS p10, quantile_cont(value, 0.25) AS q1,
       median(value) AS median,
       quantile_cont(value, 0.75) AS q3, quantile_cont(value, 0.9) AS p90, max(value) AS highest
FROM cubist_coefficients UNPIVOT (value FOR scale IN (coefficient, per_sd))
GROUP BY forecast, feature, scale
