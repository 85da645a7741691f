"""A p-norm in a periodic box: coordinates are reduced by numpy.mod, and a difference d counts as min(d, L - d)."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from .._base.threads import ThreadPool
from .._base.types import Floats, Keys
from .._core.geometry.box import reduce_coordinates
from .._inputs.tables import Bounds
from .ball import Ball
from .base import Geometry
from .minkowski import Minkowski

MOST_MADE_DENSE = 2**28  # values, of 8 bytes each
REACH_MARGIN = 1 + 2.0**-20  # on eps, for the rounding of a norm


class PeriodicBox(Minkowski):
    """`boxsize` is one length for all columns, or one for each. A length of 0 leaves its column open."""

    boxsize: Floats
    embeds_rows_alone = False  # they do, but the incremental engine has no periods

    def __init__(self, norm: Minkowski, boxsize: Floats) -> None:
        super().__init__(norm.metric, norm.p, norm.parameters)
        self.boxsize, self.measures_straight_lines = boxsize, False

    def periods(self, n_columns: int) -> Floats:
        self.check_columns(n_columns)
        return np.broadcast_to(self.boxsize, n_columns).copy()

    def check_columns(self, n_columns: int) -> None:
        if self.boxsize.ndim and len(self.boxsize) != n_columns:
            raise ValueError(f"boxsize has {len(self.boxsize)} lengths, but X has {n_columns} columns.")

    def check_values(self, table: Any) -> None:
        self.check_columns(table.shape[1])
        super().check_values(table)

    def keeps_sparse(self, table: Any) -> bool:
        """Only the k-d tree knows periods in many columns, and it takes dense points."""
        if super().keeps_sparse(table) and table.shape[0] * table.shape[1] > MOST_MADE_DENSE:
            raise ValueError(
                f"boxsize makes sparse rows dense, and those of shape {table.shape} are over the limit of "
                f"{MOST_MADE_DENSE:,} values. Pass X.toarray() if they fit in memory."
            )
        return False

    def has_kernel(self, table: Any) -> bool:
        return not self.keeps_sparse(table)

    def embed(self, table: Any, eps: float, pool: ThreadPool, are_new: bool = False) -> tuple[Any, Bounds | None]:
        periods = self._periods_of_points(table.shape[1])
        points, bounds = super().embed(table.toarray() if sparse.issparse(table) else table, eps, pool)
        assert bounds is not None
        low, high, is_open = *map(np.array, bounds), periods == 0
        if (is_open | ((low >= 0) & (high < periods))).all():
            return points, bounds
        reduced = np.empty_like(points)
        pool.over(len(points), reduce_coordinates, points, periods, reduced)
        return reduced, None

    def ball(self, eps: float, n_columns: int) -> Ball:
        return super().ball(eps, n_columns).with_periods(self._periods_of_points(n_columns))

    def distances_to_centres(self, table: Floats, rows: Keys, centres: Floats, clusters: Keys) -> Floats:
        differences, periods = np.abs(table[rows] - centres[clusters]), self.periods(table.shape[1])
        wrapped = differences[:, periods > 0] % periods[periods > 0]
        differences[:, periods > 0] = np.minimum(wrapped, periods[periods > 0] - wrapped)
        return np.linalg.norm(differences, self.p, axis=1)

    def _periods_of_points(self, n_columns: int) -> Floats:
        """A single column is embedded beside one of zeros."""
        return np.append(self.periods(n_columns), [0.0] * (n_columns == 1))


def in_box(geometry: Geometry, boxsize: Any) -> Geometry:
    """The geometry with the user's `boxsize`."""
    lengths = np.array(np.nan)
    with suppress(TypeError, ValueError):
        if (given := np.asarray(boxsize)).dtype.kind in "iufO" and given.size and given.ndim <= 1:
            lengths = given.astype(np.float64)
    if not (np.isfinite(lengths) & (lengths >= 0)).all():
        raise ValueError(
            f"The 'boxsize' parameter must be one finite length, or one a column; 0 is open. Got {boxsize!r} instead."
        )
    if not isinstance(geometry, Minkowski):
        raise ValueError(
            "boxsize needs a Minkowski metric without weights and with p of at least 1, such as 'euclidean', "
            f"'manhattan' or 'chebyshev'. Got metric={geometry.metric!r}."
        )
    return PeriodicBox(geometry, lengths)


def reach_of(ball: Ball) -> Floats:
    """For each column, a little more than the most that neighbours can differ in it, after the rounding of L - d."""
    assert ball.periods is not None
    return ball.eps * REACH_MARGIN + ball.periods * 2.0**-50


def opened_where_possible(ball: Ball, bounds: Bounds) -> Ball:
    """The ball without the periods that bring no two points within these bounds near enough to matter."""
    assert ball.periods is not None
    if not ball.is_round:
        return ball
    with np.errstate(over="ignore"):  # of an open column
        widths = np.array(bounds[1]) - np.array(bounds[0])
    return ball.with_periods(np.where(ball.periods - widths > reach_of(ball), 0, ball.periods))
