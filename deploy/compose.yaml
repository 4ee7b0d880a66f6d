# AREA=/folder/that/holds/city.toml docker compose -f deploy/compose.yaml up --detach
services:
  crimeforecast:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [serve, /area/city.toml, --out, /data/city]
    user: "10001"
    init: true
    restart: unless-stopped
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # Passed on from your shell. Add any that a source's token_env or database_env names.
    environment: [CRIMEFORECAST_SMTP_PASSWORD, CRIMEFORECAST_OAUTH_SECRET, CENSUS_API_KEY]
    volumes:
      - ${AREA:?set AREA to the folder that holds city.toml}:/area:ro
      - data:/data
    healthcheck:
      test: [CMD, crimeforecast, status, /area/city.toml, --out, /data/city]
      interval: 15m
      start_period: 26h

volumes:
  data:
