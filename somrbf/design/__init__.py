"""Choosing runs and designs: spaces, goals, the search for them, and users' simulators."""
