"""Splits, scores and significance tests."""
