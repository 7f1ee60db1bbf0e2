"""Manifolds, and target functions on them."""
