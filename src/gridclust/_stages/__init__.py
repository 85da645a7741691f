"""The stages that every route shares: the core test, union-find and numbering."""
