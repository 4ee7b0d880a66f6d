SELECT * EXCLUDE (content) FROM private.kept_reports ORDER BY as_of DESC, list_id DESC, path
