SELECT w.*, d.received_at AS withdrawn_at
FROM withdrawn_rows AS w JOIN delivery_log AS d USING (delivery_id)
