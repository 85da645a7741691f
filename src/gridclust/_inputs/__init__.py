"""Users' tables, ids, times and parameters, checked and turned into plain arrays."""
