"""The neighbour rule: what each metric makes of a table."""
