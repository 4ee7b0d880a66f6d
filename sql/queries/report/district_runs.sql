-- Each unbroken run of one district's cells along a row of the grid.
WITH placed AS (
    SELECT district, (cell_id - 1) // grid_columns AS "row", (cell_id - 1) % grid_columns AS "column"
    FROM cells, (SELECT grid_columns FROM area) WHERE district IS NOT NULL
),
runs AS (SELECT *, "column" - row_number() OVER (PARTITION BY district, "row" ORDER BY "column") AS run FROM placed)
SELECT district, "row", min("column") AS "first", max("column") AS "last" FROM runs GROUP BY district, "row", run ORDER BY ALL
