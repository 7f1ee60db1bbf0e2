"""Reading users' files and encoding their columns."""
