ALTER TABLE plans ADD COLUMN follows TEXT[];
ALTER TABLE plans ADD COLUMN flare_up_ids INTEGER[];
ALTER TABLE plan_visits ADD COLUMN round INTEGER;
ALTER TABLE plan_visits ADD COLUMN kind TEXT;
ALTER TABLE plan_visits ADD COLUMN pinned BOOLEAN;
ALTER TABLE plan_visits ADD COLUMN happens TEXT;
ALTER TABLE plan_visits ADD COLUMN flare_up TEXT;
ALTER TABLE plan_visits ADD COLUMN flare_up_id INTEGER;
ALTER TABLE plan_visits ADD COLUMN note TEXT;
UPDATE plan_visits SET round = earlier.visits, kind = if(hotspot_id IS NULL, 'other', 'hotspot'), pinned = false
FROM (
    SELECT plan_id, car, "order", row_number() OVER (PARTITION BY plan_id, car, wkt ORDER BY "order") AS visits
    FROM plan_visits
) AS earlier
WHERE (plan_visits.plan_id, plan_visits.car, plan_visits."order") = (earlier.plan_id, earlier.car, earlier."order");

ALTER TABLE district_places ADD COLUMN offences TEXT[];
ALTER TABLE district_places ADD COLUMN timed_incidents INTEGER;
ALTER TABLE district_places ADD COLUMN hour_shares DOUBLE[];
ALTER TABLE district_places ADD COLUMN peak_start_hour INTEGER;
ALTER TABLE district_places ADD COLUMN peak_end_hour INTEGER;

CREATE TABLE pins (
    pin_id INTEGER, label TEXT, district TEXT, since DATE, until DATE, skip BOOLEAN, note TEXT,
    lon DOUBLE, lat DOUBLE, wkt TEXT, pinned_at TIMESTAMP, removed_at TIMESTAMP
);

CREATE TABLE recent_days (
    district TEXT, category TEXT, days INTEGER, period_start DATE, period_end DATE,
    incidents INTEGER, usual DOUBLE, covered_share DOUBLE, reported_share DOUBLE, verdict TEXT
);
CREATE TABLE private.chronic_addresses (
    rank INTEGER, address TEXT, district TEXT, lon DOUBLE, lat DOUBLE, period_start DATE, period_end DATE,
    incidents INTEGER, offences TEXT[], offence_incidents INTEGER[], by_quarter INTEGER[], trend TEXT, last_day DATE
);
