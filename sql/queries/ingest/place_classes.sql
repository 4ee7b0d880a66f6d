-- A class that first appears on or after the as-of date is not known yet.
INSERT INTO private.place_classes
SELECT unnest($configured::TEXT[])
UNION
SELECT class FROM private.place_shapes WHERE known_on IS NULL OR known_on < $before
