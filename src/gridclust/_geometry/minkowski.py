"""The p-norms, whose points are the rows themselves, and the squared Euclidean distance."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import sparse

from .._base.threads import ThreadPool
from .._base.types import Array, Floats, Keys
from .._inputs.tables import Bounds, as_floats, find_bounds
from .ball import Ball
from .base import Geometry, Metric


class Embedded(Geometry):
    """A metric that our kernels measure, as a p-norm between points."""

    p: float = 2.0
    embeds_rows_alone = True

    def has_kernel(self, table: Any) -> bool:
        return self.p == 2 or not self.keeps_sparse(table)  # matrix products are the only route for sparse points

    def embed(self, table: Any, eps: float, pool: ThreadPool, are_new: bool = False) -> tuple[Any, Bounds | None]:
        if sparse.issparse(table):
            points = table.astype(np.float64)
            points.sum_duplicates()
            self.check_values(points)
            return points, None
        points = as_floats(table, pool)
        if points.shape[1] == 1:
            points = np.column_stack([points, np.zeros(len(points))])
        return points, find_bounds(points, pool)

    def finds_own_cores(self, table: Any, is_core: Array) -> bool:
        return True


class Minkowski(Embedded):
    """Euclidean, Manhattan, Chebyshev, and any other p of at least 1."""

    def __init__(self, metric: Metric, p: float, parameters: dict[str, Any] | None = None) -> None:
        super().__init__(metric, parameters)
        self.p, self.measures_straight_lines = p, p == 2

    def ball(self, eps: float, n_columns: int) -> Ball:
        return Ball(eps, max(2, n_columns), self.p)

    def keeps_distances(self, table: Any) -> bool:
        return self.p in (1, 2, math.inf)  # for any other, the kernels' sum is a bound in units of eps

    def to_distances(self, reduced: Floats) -> Floats:
        return root_upward(reduced) if self.p == 2 else reduced

    def distances_to_centres(self, table: Floats, rows: Keys, centres: Floats, clusters: Keys) -> Floats:
        return np.linalg.norm(table[rows] - centres[clusters], self.p, axis=1)


class SquaredEuclidean(Embedded):
    """eps is the reduced distance itself."""

    def ball(self, eps: float, n_columns: int) -> Ball:
        return Ball(math.sqrt(eps), max(2, n_columns), limit=eps)

    def to_distances(self, reduced: Floats) -> Floats:
        return reduced


def root_upward(squares: Floats) -> Floats:
    """Square roots whose own squares, once rounded, are no smaller than these."""
    roots = np.sqrt(squares)
    short = np.flatnonzero(roots * roots < squares)
    roots[short] = np.nextafter(roots[short], np.inf)
    return roots
