SELECT x, y, address, sum(count)::INTEGER AS count
FROM incidents
WHERE cell_id IN (SELECT unnest($cell_ids)) AND occurred_at >= $since AND occurred_at < $until
  AND NOT on_default_point AND address IS NOT NULL
GROUP BY ALL
