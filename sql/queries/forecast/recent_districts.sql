-- Districts get redrawn, so a row's say halves with each month of its age. Ties go to the first name.
-- A code with a sliver of a usual district's rows is a placeholder or a typo.
WITH votes AS (
    SELECT cell_id, district, count(*) AS n, sum((1e6 * 0.5 ** (($as_of - occurred_at::DATE) / 30))::BIGINT) AS weight
    FROM incidents
    WHERE district IS NOT NULL AND NOT on_default_point AND occurred_at < $as_of AND occurred_at >= $since
    GROUP BY ALL
), sizes AS (
    SELECT district, sum(n) AS n FROM votes GROUP BY ALL
), kept AS (
    SELECT district FROM sizes WHERE n >= 0.03 * (SELECT sum(n * n) / sum(n) FROM sizes)
)
SELECT cell_id, first(district ORDER BY weight DESC, district) AS district
FROM votes SEMI JOIN kept USING (district) GROUP BY ALL
