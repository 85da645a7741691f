"""The Hamming and Jaccard distances: the number of bits in which two rows differ, over a divisor."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from .._base.types import Floats, Keys
from .modes import find_modes
from .searched import Searched

UNION = 0  # as a divisor: the number of columns in which either row is set (src/_core/bits/distance.pxd)


class Hamming(Searched):
    """The share of all columns in which two rows differ. Only rows of zeros and ones are bits."""

    def as_bits(self, table: Any) -> Any:
        if sparse.issparse(table):
            return None
        bits = table.astype(bool, copy=False)
        return bits if bits is table or np.array_equal(bits, table) else None

    def divisor(self, n_columns: int) -> int:
        return n_columns

    def distances_to_centres(self, table: Floats, rows: Keys, centres: Floats, clusters: Keys) -> Floats:
        """To each cluster's mode, since all members differ from its mean in the same columns."""
        members = table[rows]
        if (bits := self.as_bits(members)) is not None:
            members = bits
        return (members != find_modes(members, clusters, len(centres))[clusters]).mean(axis=1)


class Jaccard(Searched):
    """Of the columns in which either row is not zero, the share in which the other is. Two zero rows are equal."""

    def as_bits(self, table: Any) -> Any:
        if not sparse.issparse(table):
            return table.astype(bool, copy=False)
        summed = table.copy()
        summed.sum_duplicates()
        summed.eliminate_zeros()
        return sparse.csr_matrix((np.ones(summed.nnz, bool), summed.indices, summed.indptr), summed.shape)

    def divisor(self, n_columns: int) -> int:
        return UNION
