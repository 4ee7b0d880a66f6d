-- What each source delivered on each day, whether or not it could be placed.
SELECT source, occurred_at::DATE AS day, count(*) AS rows,
       count(cell_id) AS located, count(offence) AS offence, count(address) AS address, count(id) AS id
FROM incident_rows
WHERE occurred_at < $before AND (reason IS NULL OR reason <> 'filtered')
GROUP BY ALL ORDER BY ALL
