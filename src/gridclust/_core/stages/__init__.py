"""The core test, union-find and numbering."""
