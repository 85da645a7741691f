"""scikit-learn's DBSCAN labels, many times faster: in memory, live, and on Dask."""

from ._dbscan import DBSCAN, dbscan

__version__ = "0.1.0"
__all__ = ["DBSCAN", "dbscan"]
