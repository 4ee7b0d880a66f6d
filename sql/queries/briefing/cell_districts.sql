SELECT district FROM cells ORDER BY cell_id
