"""The neighbour test, and the sphere."""
