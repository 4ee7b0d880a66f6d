-- Districts get redrawn, so a row's say halves with each month of its age. Ties go to the first name.
WITH votes AS (
    SELECT cell_id, district, sum((1e6 * 0.5 ** (($as_of - occurred_at::DATE) / 30))::BIGINT) AS weight
    FROM incidents
    WHERE district IS NOT NULL AND NOT on_default_point AND occurred_at < $as_of AND occurred_at >= $since
    GROUP BY ALL
)
SELECT cell_id, first(district ORDER BY weight DESC, district) AS district FROM votes GROUP BY ALL
