"""Runs the pipeline on a schedule under Prefect, which adds retries and a history of runs.

`serve` calls `serving.py`, which schedules the `nightly` and `annual` flows for each area. Both flows are
`job.py`, which runs each stage of the pipeline as a Prefect task. No forecasting logic lives here.
"""

import os

# These turn off Prefect's telemetry, and must be set before it is imported. Child processes inherit them.
os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
os.environ["PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY"] = "false"
