-- name: had
-- The messages of one briefing that have or may have reached one reader, oldest first.
SELECT message_id, bool_or(outcome = 'sent') AS confirmed, arg_max(list_id, attempted_at) AS list_id,
       arg_max(as_of, attempted_at) AS as_of, arg_max(detail, attempted_at) AS detail
FROM mail_log
WHERE forecast = $forecast AND district IS NOT DISTINCT FROM $district AND lower(recipient) = lower($recipient)
  AND outcome <> 'failed'
GROUP BY message_id ORDER BY max(attempted_at)
