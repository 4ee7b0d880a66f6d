-- name: impact_id
-- An intervention that is measured again keeps its id.
SELECT coalesce(
    max(impact_id) FILTER (forecast = $forecast AND name = $name AND period_start = $start AND period_end = $end),
    max(impact_id) + 1,
    1
)
FROM impacts
