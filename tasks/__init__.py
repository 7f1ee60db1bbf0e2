"""Prefect tasks, a file to a stage."""
