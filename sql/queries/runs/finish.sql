UPDATE runs SET finished_at = $now, outcome = $outcome, message = $message WHERE run_id = $run_id
