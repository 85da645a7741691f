"""The k-d tree and the searches in it."""
