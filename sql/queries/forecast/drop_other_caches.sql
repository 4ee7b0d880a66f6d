DELETE FROM private.cache WHERE NOT list_contains($configured, forecast)
