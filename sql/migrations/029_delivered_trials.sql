ALTER TABLE trial_designs ADD COLUMN cars INTEGER;
ALTER TABLE trial_designs ADD COLUMN minutes INTEGER;
ALTER TABLE trial_places ADD COLUMN partner INTEGER;
ALTER TABLE trial_results ADD COLUMN visit_days INTEGER;

ALTER TABLE impacts ADD COLUMN minutes_before DOUBLE;
ALTER TABLE impacts ADD COLUMN minutes_after DOUBLE;
