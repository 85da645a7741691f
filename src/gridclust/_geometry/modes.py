"""The centres of clusters under metrics that only ask whether values are equal, for which a mean says nothing."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from .._base.types import Array, Keys


def find_modes(members: Array, clusters: Keys, n_clusters: int) -> Array:
    """The most common value of each column in each cluster. Of several, it is the greatest."""
    if members.dtype == bool:
        places = (clusters, np.arange(len(members)))
        membership = sparse.csr_matrix((np.ones(len(members), np.int64), places), (n_clusters, len(members)))
        return 2 * (membership @ members) >= np.bincount(clusters, minlength=n_clusters)[:, None]
    modes = np.zeros((n_clusters, members.shape[1]))
    for column, given in enumerate(members.T):
        values, codes = np.unique(given, return_inverse=True)
        pairs, counts = np.unique(clusters * len(values) + codes, return_counts=True)
        owners, codes = np.divmod(pairs, len(values))
        order = np.lexsort((counts, owners))
        chosen = order[np.diff(owners[order], append=n_clusters) > 0]  # the last of each cluster
        modes[owners[chosen], column] = values[codes[chosen]]
    return modes
