"""Live clusters of moving objects."""
