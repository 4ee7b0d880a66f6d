-- What a briefing says, for the newest run. Only incidents dated before the as-of date count.
-- Shares run from 0 to 1.

-- A row for each forecast (`district` is NULL) and for each of its districts.
CREATE TABLE briefing_headlines (
    forecast TEXT, district TEXT,
    period_start DATE, period_end DATE,            -- of the list in force
    hotspots INTEGER,
    area_share DOUBLE,                             -- the hotspots' share of the area, or of the district
    expected DOUBLE, lower INTEGER, upper INTEGER, -- the hotspots together; a district has no interval
    area_expected DOUBLE,                          -- the whole area, or the whole district
    first_list BOOLEAN,                            -- there is no earlier list to compare with
    new INTEGER, staying INTEGER, dropped INTEGER,
    -- How past lists did, always over the whole area. All NULL if nothing has been scored.
    record_kind TEXT,                              -- track_record once a list has matured, else backtest
    record_start DATE, record_end DATE, record_lists INTEGER,
    record_caught_share DOUBLE, record_baseline_share DOUBLE
);

-- A row for each hotspot in force, from up to three years of history, without default points.
CREATE TABLE hotspot_profiles (
    forecast TEXT, hotspot_id INTEGER, since DATE, until DATE,
    too_few BOOLEAN,                -- under five incidents: no count, trend, times or offences are given
    incidents INTEGER,
    last_year INTEGER, year_before INTEGER,  -- NULL where the feed has not covered that year
    trend TEXT,                     -- rising, falling, steady (no clear change); NULL if unknown
    times_average DOUBLE,           -- incidents for its size, over the whole area's
    nearby_m DOUBLE,                -- its surroundings reach this far from its edge
    nearby_incidents INTEGER, nearby_times_average DOUBLE,  -- NULL under five
    timed_incidents INTEGER,        -- the events behind `hotspot_hours`; NULL if it has no rows
    -- The busiest six hours of the day; NULL unless they clearly stand out. They can span midnight.
    peak_start_hour INTEGER, peak_end_hour INTEGER, peak_share DOUBLE
);
-- Up to twelve quarters. `incidents` is NULL, not zero, where the feed has not covered the quarter.
CREATE TABLE hotspot_trend (
    forecast TEXT, hotspot_id INTEGER, period_start DATE, period_end DATE, incidents INTEGER
);
-- All 168 hours of the week, or none if fewer than five incidents have a time. Monday is weekday 0.
CREATE TABLE hotspot_hours (forecast TEXT, hotspot_id INTEGER, weekday INTEGER, hour INTEGER, share DOUBLE);
-- All seven days, or none. Incidents with a date but no time count here.
CREATE TABLE hotspot_weekdays (forecast TEXT, hotspot_id INTEGER, weekday INTEGER, share DOUBLE);
-- The commonest offences; the rest are pooled in a last row whose `offence` is NULL.
CREATE TABLE hotspot_offences (
    forecast TEXT, hotspot_id INTEGER, position INTEGER, offence TEXT, incidents INTEGER, share DOUBLE
);
-- The classes of place that are most concentrated in a hotspot and its surroundings.
CREATE TABLE hotspot_places (
    forecast TEXT, hotspot_id INTEGER, position INTEGER, class TEXT, places INTEGER, times_average DOUBLE
);

-- Areas well above or below their forecast lately.
CREATE TABLE alerts (
    forecast TEXT,
    kind TEXT,                      -- area (all of it), district, neighbourhood (a square of about 1 km)
    name TEXT, district TEXT,
    wkt TEXT,                       -- a neighbourhood's square
    period_start DATE, period_end DATE,
    direction TEXT,                 -- above, below
    incidents INTEGER,              -- NULL under five: say "fewer than 5"
    expected DOUBLE,
    p_value DOUBLE                  -- adjusted for the number of areas looked at
);
-- What was looked at. Without a row nothing was, and an empty `alerts` means nothing.
CREATE TABLE alert_checks (
    forecast TEXT, period_start DATE, period_end DATE, areas INTEGER, false_alarm_rate DOUBLE
);

-- A row for each of the `groups`. The four shares are the group's share of the people who live there.
CREATE TABLE exposure_audit (
    forecast TEXT, group_name TEXT,
    hotspot_share DOUBLE,
    baseline_share DOUBLE,          -- in the list that plain past counts gave
    area_share DOUBLE,              -- in the whole area
    incident_share DOUBLE,          -- where the last year's incidents happened, weighted by incident
    -- Out-of-sample forecast over actual, each cell weighted by the group's share of its people.
    forecast_over_actual DOUBLE, period_start DATE, period_end DATE
);

-- The published model's out-of-sample forecast for the latest covered weeks before the as-of date,
-- adjusted for the season and reduced for days that the feed has not covered. It can be empty.
CREATE TABLE private.recent_forecast (
    forecast TEXT, period_start DATE, period_end DATE, cell_id INTEGER, expected DOUBLE
);
-- The same for the latest backtest periods, up to a year of them: the exposure audit needs more incidents
-- than a few weeks hold. It can be empty.
CREATE TABLE private.tested_forecast (
    forecast TEXT, period_start DATE, period_end DATE, cell_id INTEGER, expected DOUBLE
);
