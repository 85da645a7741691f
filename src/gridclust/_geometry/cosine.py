"""The cosine distance: half the squared Euclidean distance between rows of length 1."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import sparse

from .._base.threads import ThreadPool
from .._base.types import Array, Floats, Keys
from .._inputs.tables import Bounds
from .ball import Ball
from .minkowski import Embedded

BEYOND_ALL = 3  # no cosine distance is over 2
ZERO_ROW_SPACING = 4.0  # further apart than any two rows of length 1


class Cosine(Embedded):
    """A zero row has no direction. As in scikit-learn, it is at distance 1 from every other row."""

    embeds_rows_alone = False  # zero rows are placed by their number

    def embed(self, table: Any, eps: float, pool: ThreadPool, are_new: bool = False) -> tuple[Any, Bounds | None]:
        points, zero_rows = _to_unit_rows(super().embed(table, eps, pool)[0])
        if eps >= 1 or len(zero_rows) == 0:  # left at the origin, a zero row is then near every row, as it should be
            return points, None
        # Each zero row gets a place of its own on the first axis: fitted rows on one side, and new rows on the other.
        places = np.arange(1, len(zero_rows) + 1) * (-ZERO_ROW_SPACING if are_new else ZERO_ROW_SPACING)
        if sparse.issparse(points):
            return points + type(points)((places, (zero_rows, np.zeros_like(zero_rows))), shape=points.shape), None
        points[zero_rows, 0] = places
        return points, None

    def ball(self, eps: float, n_columns: int) -> Ball:
        dim = max(2, n_columns)
        rounding = (dim + 8) * 2.0**-52  # of the unit rows. With room for it, true ties count.
        limit = 2 * min(eps, BEYOND_ALL) * (1 + rounding)
        return Ball(math.sqrt(limit), dim, limit=limit)

    def keeps_distances(self, table: Any) -> bool:
        return not _find_zero_rows(table).any()

    def to_distances(self, reduced: Floats) -> Floats:
        return reduced / 2

    def finds_own_cores(self, table: Any, is_core: Array) -> bool:
        return not (is_core & _find_zero_rows(table)).any()

    def distances_to_centres(self, table: Floats, rows: Keys, centres: Floats, clusters: Keys) -> Floats:
        (differences, zero_rows), (directions, zero_centres) = _to_unit_rows(table[rows]), _to_unit_rows(centres)
        differences -= directions[clusters]
        distances = np.einsum("ij,ij->i", differences, differences) / 2
        distances[zero_rows] = 1
        distances[np.isin(clusters, zero_centres)] = 1
        return distances

    def for_projection(self, table: Floats) -> Floats:
        return _to_unit_rows(table)[0]


def _find_zero_rows(table: Any) -> Array:
    return np.diff((table != 0).indptr) == 0 if sparse.issparse(table) else ~table.any(axis=1)


def _to_unit_rows(points: Any) -> tuple[Any, Array]:
    """Rows of length 1, and the numbers of those that stay zero. Sparse points are changed in place."""
    if sparse.issparse(points):
        largest = abs(points).max(axis=1).toarray().ravel()
    else:
        largest = np.maximum(points.max(axis=1), -points.min(axis=1))
    zero_rows = np.flatnonzero(largest == 0)
    largest[zero_rows] = 1  # dividing by it first keeps the squares in range
    if sparse.issparse(points):
        owners = np.repeat(np.arange(points.shape[0]), np.diff(points.indptr))
        points.data /= largest[owners]
        points.data /= np.sqrt(np.bincount(owners, points.data**2, len(largest))).clip(1)[owners]
    else:
        points = points / largest[:, None]
        points /= np.sqrt(np.einsum("ij,ij->i", points, points)).clip(1)[:, None]
    return points, zero_rows
