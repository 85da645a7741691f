"""The template filter: from points to cells, and from cells to clusters."""
