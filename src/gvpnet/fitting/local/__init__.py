"""Local terms: what neighbouring rows share and the smooth terms miss."""
