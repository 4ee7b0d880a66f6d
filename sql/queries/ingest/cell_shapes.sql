SELECT cell_id, wkb FROM private.cell_shapes ORDER BY cell_id
