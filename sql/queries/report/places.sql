SELECT class, lon, lat FROM places
WHERE known_on IS NULL OR known_on < (SELECT max(as_of) FROM forecast_summary)
ORDER BY ALL
