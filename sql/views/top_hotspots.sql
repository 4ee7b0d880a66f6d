-- `past_year` is the incidents in the year before the list was issued, and `caught` those in its period so
-- far, which for a replay is the test period.
WITH counted AS (
    SELECT forecast, hotspot_id,
           sum(i.count) FILTER (i.occurred_at < h.period_start) AS before,
           sum(i.count) FILTER (i.occurred_at >= h.period_start) AS during
    FROM hotspot_incidents AS i JOIN hotspots AS h USING (forecast, hotspot_id)
    WHERE i.occurred_at >= h.period_start - INTERVAL 1 YEAR AND i.occurred_at < h.period_end
    GROUP BY forecast, hotspot_id
), listed AS (
    SELECT h.* EXCLUDE (caught), coalesce(before, 0)::BIGINT AS past_year, coalesce(during, 0)::BIGINT AS caught
    FROM hotspots AS h LEFT JOIN counted USING (forecast, hotspot_id)
)
SELECT forecast, rank, hotspot_id, label AS address, lon, lat, area_m2, expected, past_year, caught,
       sum(area_m2) OVER so_far AS cumulative_area_m2,
       cumulative_area_m2 / (SELECT any_value(a.area_m2) FROM area AS a) AS cumulative_area_share,
       sum(expected) OVER so_far AS cumulative_expected,
       (sum(past_year) OVER so_far)::BIGINT AS cumulative_past_year,
       (sum(caught) OVER so_far)::BIGINT AS cumulative_caught
FROM listed
WINDOW so_far AS (PARTITION BY forecast ORDER BY rank)
ORDER BY forecast, rank
