-- name: shown
-- Each flare-up of the last weeks, as it was last shown.
SELECT DISTINCT ON (flare_up_id) flare_up_id, since, category, offence, last_day, wkt
FROM flare_up_history WHERE replay = $replay AND day BETWEEN $since AND $day
ORDER BY flare_up_id, day DESC

-- name: next_id
SELECT coalesce(max(flare_up_id), 0) + 1 FROM flare_up_history
