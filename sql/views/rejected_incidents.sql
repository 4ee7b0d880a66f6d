SELECT source, reason, id, occurred_at, offence, count, lon, lat FROM incident_rows WHERE reason IS NOT NULL
