-- As in the models, a dated place counts for twelve months.
SELECT class, lon, lat FROM places, (SELECT max(as_of) AS as_of FROM forecast_summary)
WHERE known_on IS NULL OR (known_on >= as_of - INTERVAL 1 YEAR AND known_on < as_of)
ORDER BY ALL
