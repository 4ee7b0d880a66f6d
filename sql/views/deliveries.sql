SELECT delivery_id, source, received_at, rows, added, changed, withdrawn, outcome, reconciled, reason, origin
FROM delivery_log ORDER BY delivery_id
