SELECT max(period_start), max(period_start) FILTER (NOT replay) FROM hotspot_lists
