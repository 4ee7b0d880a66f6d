SELECT wkb FROM private.place_shapes
WHERE regexp_matches(class, 'police|sheriff', 'i') AND known_on IS NULL
