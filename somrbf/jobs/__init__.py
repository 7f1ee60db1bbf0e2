"""Named jobs: their configuration, their models, and the contest for promotion."""
