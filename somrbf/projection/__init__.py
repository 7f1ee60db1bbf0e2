"""Maps from the data space to a few dimensions."""
