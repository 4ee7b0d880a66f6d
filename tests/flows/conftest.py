import os
import tempfile

import crimeforecast.flows  # noqa: F401  (turns telemetry off before a test imports Prefect)

# Prefect reads its settings once, on import. No test may meet the developer's own server or history.
for name in [name for name in os.environ if name.startswith("PREFECT_API_")]:
    del os.environ[name]
HOME = tempfile.TemporaryDirectory(prefix="prefect-home-")
os.environ["PREFECT_HOME"] = HOME.name
