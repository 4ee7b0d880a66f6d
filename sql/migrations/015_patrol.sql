ALTER TABLE hotspot_history ADD COLUMN harm DOUBLE;
CREATE TABLE harm_weights (forecast TEXT, offence TEXT, weight DOUBLE, weighted_as TEXT, incidents INTEGER);
CREATE TABLE harm_scores (
    forecast TEXT, period_start DATE, period_end DATE, harm DOUBLE, caught DOUBLE, baseline_caught DOUBLE
);

CREATE TABLE shifts (forecast TEXT, shift TEXT, position INTEGER, starts TIME, minutes INTEGER, basis TEXT);
CREATE TABLE hotspot_shifts (
    forecast TEXT, hotspot_id INTEGER, weekday INTEGER, shift TEXT,
    expected DOUBLE, expected_each DOUBLE, harm DOUBLE, harm_each DOUBLE, stands_out BOOLEAN
);
CREATE TABLE shift_scores (
    forecast TEXT, period_start DATE, period_end DATE, posts INTEGER, caught DOUBLE, same_list_caught DOUBLE
);

CREATE TABLE plans (
    plan_id INTEGER, forecast TEXT, list_id INTEGER, day DATE, shift TEXT, district TEXT, nightly BOOLEAN,
    starts TIMESTAMP, ends TIMESTAMP, cars INTEGER, minutes INTEGER, notes TEXT[], best_shifts TEXT
);
CREATE TABLE plan_visits (
    plan_id INTEGER, car INTEGER, "order" INTEGER, hotspot_id INTEGER,
    arrive TIMESTAMP, minutes INTEGER, travel_minutes INTEGER, expected DOUBLE, harm DOUBLE,
    rank INTEGER, label TEXT, bounds TEXT, district TEXT, lon DOUBLE, lat DOUBLE, wkt TEXT
);
CREATE VIEW plan_stops AS
SELECT p.forecast, p.day, p.shift, v.*
FROM plan_visits AS v JOIN plans AS p USING (plan_id)
ORDER BY v.plan_id, v.car, v."order";
