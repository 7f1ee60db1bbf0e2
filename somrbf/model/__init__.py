"""The model that `somrbf fit` saves, and scoring a file with it."""
