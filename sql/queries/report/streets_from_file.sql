-- Stored streets come from the file that the configuration names, or else from OpenStreetMap.
SELECT coalesce(arg_max(json_extract_string(configuration, '$.area.streets') IS NOT NULL, run_id), false) FROM runs
