"""Prefect flows: schedules, retries and run history around the pipeline."""

import os

# Prefect reads these when it is imported, and so do the processes that it starts.
os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
os.environ["PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY"] = "false"
