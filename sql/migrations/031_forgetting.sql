-- An erased row's mark holds for a span of days, which for a corrected time is shorter than a year.
ALTER TABLE private.erasures RENAME TO erasures_by_year;
CREATE TABLE private.erasures (
    source TEXT NOT NULL, mirror TEXT NOT NULL, mark UBIGINT NOT NULL, erased_row BIGINT NOT NULL,
    first_day DATE NOT NULL, last_day DATE NOT NULL
);
INSERT INTO private.erasures
SELECT source, mirror, mark, coalesce(erased_row, mark // 2),
       make_date(greatest(first_year, 1800), 1, 1), make_date(greatest(coalesce(last_year, 2200), 1800), 12, 31)
FROM private.erasures_by_year;
DROP TABLE private.erasures_by_year;

-- So that `forget` can find the stops that a dispatch log gave for an erased address, and keep them out.
ALTER TABLE private.visit_stops ADD COLUMN address_digest BIGINT;
CREATE TABLE private.erased_addresses (address_digest BIGINT NOT NULL, erased_at DOUBLE NOT NULL);

-- A duplicate counts for as long as the row that it repeats had not been reported.
ALTER TABLE incident_rows ADD COLUMN replaced_at TIMESTAMP;
