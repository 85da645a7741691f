"""Plots of clusters, k-distances and alerts. They need Matplotlib: ``pip install "gridclust[plot]"``."""

from ._clusters import clusters
from ._hierarchy import hierarchy
from ._k_distance import k_distance
from ._timeline import timeline

__all__ = [
    "clusters",
    "hierarchy",
    "k_distance",
    "timeline",
]
