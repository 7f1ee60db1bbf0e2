"""Prefect flows: wiring only."""

import os

# Set before Prefect is imported. Telemetry stays off unless the user has turned it on.
if os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false").lower() not in ("1", "true"):
    os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
# A task's state says all that its two lines of log would.
os.environ.setdefault("PREFECT_LOGGING_LOGGERS_PREFECT_TASK_RUNS_LEVEL", "WARNING")
os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "120")
