"""Prefect flows: schedules, retries and run history around the pipeline."""
