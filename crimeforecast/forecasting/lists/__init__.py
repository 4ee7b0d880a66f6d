"""The list of hotspots: how a new one is chosen and named, whether it stands, and what it caught."""
