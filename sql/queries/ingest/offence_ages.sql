-- Rows of each label, by their age in steps of 30 days back from `last`.
SELECT offence, ($last::DATE - occurred_at::DATE) // 30 AS age, count(*) AS rows
FROM incident_rows
WHERE source = $source AND offence IS NOT NULL AND (reason IS NULL OR reason <> 'filtered')
  AND occurred_at >= $first::DATE AND occurred_at < $last::DATE + 1
GROUP BY ALL ORDER BY ALL
