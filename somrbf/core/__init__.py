"""What every other package builds on. It knows no model."""
