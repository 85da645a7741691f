"""A linear map that turns a metric into a plain p-norm, and a bound on what its rounding does to a distance.

The metric's own formula, as scikit-learn computes it from two rows, says which rows are neighbours. The distance d
between their points differs from that by at most

    relative_error * d + absolute_error.

The first term holds the rounding of the formula, of the matrix and of the kernels' sum; each geometry in scaled.py
derives its own. The second is the rounding of the two points. A coordinate is a sum of `n_terms` products, so it is off
by at most (n_terms + 2) roundings of the sum of their sizes, and the bounds of the table bound those.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from sklearn.neighbors import BallTree, NearestNeighbors

from .._base.threads import ThreadPool
from .._base.types import Array, Floats
from .._core.geometry import scaling as kernels
from .._inputs.tables import as_floats, try_bounds
from .ball import Ball

ROUNDING = 2.0**-52  # twice the most that one operation loses, which covers the products of errors too
THICKEST_SHELL = 1e-3  # as a share of eps. The bounds above assume that errors are small.
LARGEST_POWER = 100  # of ten, for eps**p and each factor**p. Within it, no term that matters under- or overflows.
CENTRE_ROWS = 32  # whose median is the centre


class LinearMap(NamedTuple):
    """The distance between rows a and b is the p-norm of (a - b)[columns] @ matrix."""

    matrix: Floats  # lower triangular, or its diagonal alone
    p: float
    relative_error: float
    metric: Any
    parameters: dict[str, Any]  # the metric's, for those columns
    columns: Array | None = None  # None for all


class Shell(NamedTuple):
    """Points within `inner` of each other are neighbours, and those beyond `outer` are not. Others need the formula."""

    inner: Ball
    outer: Ball
    eps: float
    linear_map: LinearMap
    by_tree: bool  # whether scikit-learn would search by a ball tree, whose test rounds otherwise than brute force

    def are_near(self, differences: Floats) -> Array:
        """The formula's verdict on pairs of rows about eps apart, from their differences.

        This runs scikit-learn's own test, which on some machines fuses a multiplication with an addition: it searches
        the differences from the origin. One more point at the origin and one well beyond eps stop a tree from taking
        or leaving its only leaf as a whole.
        """
        metric, parameters = self.linear_map.metric, self.linear_map.parameters
        origin = np.zeros((1, differences.shape[1]))
        points = np.vstack([differences, origin, 2 * differences[:1]])
        if self.by_tree:
            (found,) = BallTree(points, len(points), metric=metric, **parameters).query_radius(origin, self.eps)
        else:
            search = NearestNeighbors(algorithm="brute", metric=metric, metric_params=parameters, p=None).fit(points)
            (found,) = search.radius_neighbors(origin, self.eps, return_distance=False)
        are_near = np.zeros(len(points), bool)
        are_near[found] = True
        return are_near[: len(differences)]


class Scaling(NamedTuple):
    """A linear map, fitted to a table. Its errors hold for the rows of that table, and for any rows near those."""

    map: LinearMap
    centre: Floats
    absolute_error: float

    @classmethod
    def of(cls, linear_map: LinearMap, table: Array, pool: ThreadPool) -> Scaling | None:
        """None if the table holds NaN or infinity, or its points would overflow."""
        rows = as_floats(table, pool)
        if (bounds := try_bounds(rows, pool)) is None:
            return None
        sample = np.sort(rows[:: 1 + len(rows) // CENTRE_ROWS], axis=0)
        columns = slice(None) if linear_map.columns is None else linear_map.columns
        centre, sizes = sample[len(sample) // 2][columns], np.abs(linear_map.matrix)
        with np.errstate(all="ignore"):
            reach = np.abs(np.array(bounds)[:, columns] - centre).max(axis=0)
            longest = float((reach * sizes).sum() if sizes.ndim == 1 else (reach @ sizes).sum())  # over any p-norm
        n_terms = 1 if sizes.ndim == 1 else len(sizes)
        return cls(linear_map, centre, 2 * (n_terms + 2) * ROUNDING * longest) if longest < 1e100 else None

    def error_at(self, distance: Any) -> Any:
        return self.map.relative_error * distance + self.absolute_error

    def shell(self, eps: float, by_tree: bool) -> Shell | None:
        """None if the points are too rough for so small an eps, or the formula leaves the range of floats."""
        error, dim, p = self.error_at(eps), max(2, len(self.centre)), self.map.p
        if error > THICKEST_SHELL * eps or abs(p * math.log10(eps)) > LARGEST_POWER:
            return None
        return Shell(Ball(eps - error, dim, p), Ball(eps + error, dim, p), eps, self.map, by_tree)

    def read(self, table: Array, pool: ThreadPool) -> Floats:
        """The columns that count, as floats."""
        return as_floats(table if self.map.columns is None else table.take(self.map.columns, axis=1), pool)

    def embed(self, rows: Floats, pool: ThreadPool) -> Floats:
        """The points of rows from `read`, with at least two columns."""
        points = np.empty(rows.shape) if rows.shape[1] > 1 else np.zeros((len(rows), 2))
        kernel = kernels.scale_columns if self.map.matrix.ndim == 1 else kernels.mix_columns
        pool.over(len(rows), kernel, rows, self.centre, self.map.matrix, points)
        return points
