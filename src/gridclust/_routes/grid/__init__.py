"""The exact grid, for up to three columns."""
