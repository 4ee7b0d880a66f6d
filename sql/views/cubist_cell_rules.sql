SELECT c.cell_id, r.*
FROM (SELECT forecast, rule_id, unnest(cell_ids) AS cell_id FROM cubist_rule_cells) AS c
JOIN cubist_rules AS r USING (forecast, rule_id)
