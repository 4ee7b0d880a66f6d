-- Streets for an area that has none stored, as the points of lines in the area's CRS.
-- The positions that share a street name are cut into stretches of about 300 m, and the centres of the
-- stretches are joined. A centre needs five positions, so no line gives away an incident's.
WITH scale AS (SELECT cell_size / cell_size_m AS metre FROM area),
addressed AS (
    SELECT DISTINCT address, x, y FROM incident_rows, (SELECT max(as_of) AS as_of FROM forecast_summary)
    WHERE reason IS NULL AND address IS NOT NULL AND occurred_at < as_of AND occurred_at >= as_of - INTERVAL 6 YEAR
),
-- Every word with a digit goes, but for ordinals such as 14TH, so no house number is left.
names AS (
    SELECT address, array_to_string(list_filter(
        string_split(upper(regexp_extract(address, '^[^,\n]*')), ' '),
        lambda word: word NOT IN ('', '-', 'BLOCK', 'BLK', 'OF')
            AND (NOT regexp_matches(word, '\d') OR regexp_full_match(word, '\d+(ST|ND|RD|TH)'))
    ), ' ') AS name
    FROM (SELECT DISTINCT address FROM addressed)
    WHERE NOT regexp_matches(address, '[/&@]| AND | AT ', 'i')
),
positions AS (SELECT DISTINCT name, x, y FROM addressed JOIN names USING (address) WHERE name <> ''),
directions AS (SELECT name, atan2(2 * covar_pop(x, y), var_pop(x) - var_pop(y)) / 2 AS angle FROM positions GROUP BY name),
turned AS (
    SELECT name, x, y, (x * cos(angle) + y * sin(angle)) / metre AS along, (y * cos(angle) - x * sin(angle)) / metre AS across
    FROM positions JOIN directions USING (name), scale
),
extents AS (
    SELECT name, min(along) AS start, max(along) - start + 1 AS length, greatest(2, round(length / 300)) AS stretches
    FROM turned GROUP BY name HAVING length > 100
),
-- Positions that scatter widely across a stretch share a name but no street.
centres AS (
    SELECT name, floor((along - start) / length * stretches) AS stretch, avg(x) AS x, avg(y) AS y,
           sqrt(3) * stddev_pop(along) * any_value(metre) AS reach
    FROM turned JOIN extents USING (name), scale
    GROUP BY name, stretch HAVING count(*) >= 5 AND stddev_pop(across) < 55
),
steps AS (
    SELECT *, sqrt((x - lag(x) OVER street) ** 2 + (y - lag(y) OVER street) ** 2) / metre AS step
    FROM centres, scale WINDOW street AS (PARTITION BY name ORDER BY stretch)
)
-- `reach` is how far a line runs on past its last centre.
SELECT name, x, y, reach, sum((step IS NULL OR step > 480)::INTEGER) OVER (ORDER BY name, stretch)::INTEGER AS line
FROM steps
ORDER BY name, stretch
