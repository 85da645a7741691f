"""`DBSCAN` and `dbscan`. Pickles of format 1 look for the class here."""

from .estimator import DBSCAN, dbscan

__all__ = ["DBSCAN", "dbscan"]
