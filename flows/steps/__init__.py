"""Wiring that flows share."""
