-- name: flare_ups
-- One has `grown` if it reaches a later day than on any morning before, or if late reports have added to its days.
SELECT now.*, coalesce(
    now.last_day > before.last_day OR (now.incidents > before.incidents AND now.first_day >= before.first_day), false
) AS grown
FROM flare_ups AS now LEFT JOIN (
    SELECT flare_up_id, arg_max(first_day, day) AS first_day, max(last_day) AS last_day, max(incidents) AS incidents
    FROM flare_up_history WHERE day < (SELECT max(day) FROM flare_up_checks) GROUP BY flare_up_id
) AS before USING (flare_up_id)
ORDER BY now.rank

-- name: cases
-- An event's further rows, such as its other victims, are shown too.
SELECT flare_up_id, id, occurred_at, ended_at, precision, i.offence, address, premises, lon, lat
FROM (SELECT DISTINCT * FROM private.flare_up_cases) AS c JOIN incidents AS i USING (source, occurred_at, x, y)
WHERE count > 0 AND (i.offence IS NOT DISTINCT FROM c.offence OR contains(i.other_offences, c.offence))
ORDER BY flare_up_id, occurred_at DESC, id, address
