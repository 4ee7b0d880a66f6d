DELETE FROM list_scores WHERE list_contains($list_ids::INTEGER[], list_id)
