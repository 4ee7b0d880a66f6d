-- What the rows at the given positions say. `point` counts from 0.
SELECT p.point, i.offence, i.address, i.district, count(*) AS rows
FROM incident_rows AS i
JOIN (SELECT unnest($x::DOUBLE[]) AS x, unnest($y::DOUBLE[]) AS y, unnest(range(len($x))) AS point) AS p USING (x, y)
WHERE reason IS NULL AND occurred_at >= $since AND occurred_at < $before
GROUP BY ALL ORDER BY ALL
