INSERT INTO briefing_headlines BY NAME
WITH list AS (
    SELECT l.* FROM hotspot_lists AS l JOIN forecast_summary AS s USING (list_id) WHERE s.forecast = $forecast
),
listed AS (
    SELECT district, status, area_m2, expected FROM hotspots WHERE forecast = $forecast
    UNION ALL
    SELECT district, status, 0, 0 FROM dropped_hotspots WHERE forecast = $forecast
),
ground AS (
    SELECT c.district, sum(c.area_m2) AS area_m2,
           sum(f.expected) / nullif(sum(sum(f.expected)) OVER (), 0) AS forecast_share
    FROM cells AS c JOIN latest_forecast AS f ON f.cell_id = c.cell_id AND f.forecast = $forecast
    GROUP BY c.district
),
scopes AS (
    SELECT NULL::TEXT AS district UNION SELECT district FROM ground UNION SELECT district FROM listed
),
tallies AS (
    SELECT s.district,
           count(*) FILTER (status = 'new') AS new,
           count(*) FILTER (status = 'staying') AS staying,
           count(*) FILTER (status = 'dropped') AS dropped,
           coalesce(sum(area_m2), 0) AS area_m2, coalesce(sum(expected), 0) AS expected
    FROM scopes AS s LEFT JOIN listed AS h ON s.district IS NULL OR s.district = h.district
    GROUP BY s.district
)
SELECT list.forecast, t.district, list.period_start, list.period_end,
       t.new + t.staying AS hotspots, t.new, t.staying, t.dropped,
       list.previous_list_id IS NULL AS first_list,
       if(t.district IS NULL, list.area_share, t.area_m2 / greatest(g.area_m2, t.area_m2, 1)) AS area_share,
       if(t.district IS NULL, list.expected, t.expected) AS expected,
       if(t.district IS NULL, list.lower, NULL) AS lower,
       if(t.district IS NULL, list.upper, NULL) AS upper,
       -- A hotspot belongs to one district, yet may reach into the next.
       if(t.district IS NULL, list.area_expected, greatest(list.area_expected * g.forecast_share, t.expected))
           AS area_expected,
       $kind::TEXT AS record_kind, $start::DATE AS record_start, $end::DATE AS record_end,
       $lists::INTEGER AS record_lists,
       $caught_share::DOUBLE AS record_caught_share, $baseline_share::DOUBLE AS record_baseline_share
FROM list, tallies AS t LEFT JOIN ground AS g USING (district)
ORDER BY t.district NULLS FIRST
