SELECT source, address, unplaced, count(*) AS "rows"
FROM incident_rows WHERE reason = 'no_position' AND unplaced NOT IN ('withheld', 'no_address')
GROUP BY ALL
