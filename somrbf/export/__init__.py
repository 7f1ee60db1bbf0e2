"""Models that need no Python, and models that hold no training rows."""
