SELECT class, name, known_on::TIMESTAMP AS known_on, wkb
FROM private.place_shapes SEMI JOIN private.place_classes USING (class)
ORDER BY position
