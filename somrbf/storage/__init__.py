"""The Parquet cache and model files."""
