ALTER TABLE incident_rows ADD COLUMN other_offences TEXT;

CREATE TABLE offences (
    label TEXT, rows BIGINT, located BIGINT, category TEXT, domestic BOOLEAN, counted BOOLEAN, why TEXT
);

ALTER TABLE forecast_summary ADD COLUMN counted TEXT;
ALTER TABLE forecast_summary ADD COLUMN unplaced TEXT;

-- Until the next run, cells are pooled as they were.
ALTER TABLE latest_forecast ADD COLUMN pooled BOOLEAN;
UPDATE latest_forecast AS f SET pooled = model IN ('last_year', 'three_years') AND 5 > (
    SELECT coalesce(sum(count), 0)
    FROM forecast_summary AS s JOIN forecast_incidents AS i USING (forecast)
    WHERE s.forecast = f.forecast AND i.cell_id = f.cell_id AND NOT on_default_point
      AND occurred_at >= s.as_of - to_years(if(published_model = 'last_year', 1, 3))
      AND occurred_at < least(s.as_of, s.data_until)
);

-- The default has changed. Lists issued under the old one now name the labels that it counted, so that they
-- are scored as before. Brackets keep a label's own wildcards from matching others.
UPDATE hotspot_lists SET offences = (
    SELECT list(regexp_replace(label, '([*?\[])', '[\1]', 'g') ORDER BY label)
    FROM (SELECT offence AS label FROM incident_rows WHERE offence IS NOT NULL UNION SELECT '')
    WHERE regexp_matches(label, 'robbery|burglary|larceny|theft|shoplift|homicide|murder|assault', 'i')
        OR NOT regexp_matches(
            label,
            'drug|narcotic|marijuana|cannabis|controlled sub|paraphernalia|warrant|fugitive|parole|probation'
            || '|\btraffic\b|\b(vehicle|pedestrian|subject|person|car) (stop|check)|stop and search|\bd[uw]i\b'
            || '|under the influence|driving while|liquor|drunk|intoxicat|loiter|curfew|vagran|prostitut|gambling'
            || '|resisting|obstruct|interference with|failure to (appear|obey)|proactive'
            || '|weapons? ?(law )?violation|possession of weapons|weapons?\W+(possess|carrying|concealed)',
            'i'
        )
)
WHERE offences IS NULL;
