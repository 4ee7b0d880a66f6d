-- As in the models, a dated place counts for twelve months.
SELECT class, lon, lat FROM places
WHERE known_on IS NULL OR (known_on >= $as_of::DATE - INTERVAL 1 YEAR AND known_on < $as_of::DATE)
