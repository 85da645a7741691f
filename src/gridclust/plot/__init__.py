"""Plots of clusters, the choice of eps, and alerts. They need Matplotlib: ``pip install "gridclust[plot]"``."""

from ._clusters import clusters
from ._eps_profile import eps_profile
from ._hierarchy import hierarchy
from ._k_distance import k_distance
from ._timeline import timeline

__all__ = [
    "clusters",
    "eps_profile",
    "hierarchy",
    "k_distance",
    "timeline",
]
