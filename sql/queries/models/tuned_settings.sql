SELECT model, arg_max(settings, tuned_on)
FROM tuned_settings
WHERE forecast = $forecast AND tuned_on <= $as_of
GROUP BY model
ORDER BY model
