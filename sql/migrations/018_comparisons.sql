ALTER TABLE forecast_summary ADD COLUMN title TEXT;

-- Where the overlap of two lists was not kept, none is assumed, which gives the widest interval.
ALTER TABLE list_scores ADD COLUMN disputed DOUBLE;
UPDATE list_scores SET disputed = caught + baseline_caught;

ALTER TABLE model_gains ADD COLUMN top INTEGER;
ALTER TABLE model_gains ADD COLUMN verdict TEXT;
UPDATE model_gains
SET verdict = CASE WHEN lower > 0 THEN 'better' WHEN upper < 0 THEN 'worse' ELSE 'no clear difference' END;

CREATE TABLE comparisons (
    forecast TEXT, kind TEXT, position INTEGER, period_start DATE, period_end DATE, lists INTEGER, baseline TEXT,
    share DOUBLE, baseline_share DOUBLE, gain DOUBLE, lower DOUBLE, upper DOUBLE, verdict TEXT
);
INSERT INTO comparisons BY NAME
SELECT forecast, record_kind AS kind, if(record_kind = 'backtest', 3, 1) AS position,
       record_start AS period_start, record_end AS period_end, record_lists AS lists,
       record_caught_share AS share, record_baseline_share AS baseline_share,
       record_caught_share / nullif(record_baseline_share, 0) - 1 AS gain
FROM briefing_headlines WHERE district IS NULL AND record_kind IS NOT NULL;
CREATE VIEW quoted_comparison AS
FROM comparisons QUALIFY position = min(position) OVER (PARTITION BY forecast);

CREATE TABLE old_headlines AS FROM briefing_headlines;
DROP TABLE briefing_headlines;
CREATE TABLE briefing_headlines AS SELECT COLUMNS(lambda name: name NOT LIKE 'record%') FROM old_headlines;
DROP TABLE old_headlines;

CREATE TABLE list_lengths (
    forecast TEXT, kind TEXT, top INTEGER, incidents INTEGER, caught INTEGER, baseline_caught INTEGER
);

CREATE VIEW hotspot_tenure AS
SELECT forecast, hotspot_id, min(own.period_start) FILTER (own.list_id >= joined) AS listed_since,
       count(*) FILTER (own.list_id >= joined)::INTEGER AS lists
FROM (
    SELECT *, max(list_id) FILTER (status = 'new') OVER (PARTITION BY forecast, hotspot_id, replay) AS joined
    FROM hotspot_history SEMI JOIN hotspots USING (forecast, hotspot_id, replay)
) AS own
GROUP BY forecast, hotspot_id;
