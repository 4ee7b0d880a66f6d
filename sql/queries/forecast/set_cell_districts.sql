UPDATE cells SET district = given.district
FROM (SELECT unnest($cell_ids) AS cell_id, unnest($districts::TEXT[]) AS district) AS given
WHERE cells.cell_id = given.cell_id
