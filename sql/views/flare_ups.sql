SELECT * FROM flare_up_history SEMI JOIN flare_up_checks USING (day, replay) ORDER BY rank
