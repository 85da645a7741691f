"""The sorted grid and the stages on it."""
