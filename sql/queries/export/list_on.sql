-- The list in force on a day is the last one issued by then. A replay's counts only if there is no other.
SELECT list_id, period_end FROM hotspot_lists
WHERE forecast = $forecast AND period_start <= $day
ORDER BY replay, period_start DESC, list_id DESC
LIMIT 1
