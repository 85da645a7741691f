"""Times and groups as further columns of the points, for the tree and the grid, with a compound ball to match."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._base.memory import empty_on_large_pages
from .._base.threads import ThreadPool
from .._base.types import Floats
from .._geometry.ball import Ball
from .._stages.scope import Scope

GROUP_SPACING = 2.0**30  # in eps
LARGEST_TIME = 1e300  # after scaling, so that differences stay finite
MOST_DOUBLINGS = 500
ROWS_A_STEP = 4096  # so that the columns of a block are written while it is in the cache


class Widening(NamedTuple):
    """Times are scaled until their limit is about eps, so that a box is halved where it is widest beside the ball.

    The factor is a power of two, which changes no comparison.

    Groups are set far apart in their column, so that a tree is split between them first. But it splits at the median,
    inside a group. So each row's first coordinate is added, by which that group is cut in space and not at random.
    """

    ball: Ball
    time_factor: float
    group_spacing: float

    @classmethod
    def of(cls, ball: Ball, scope: Scope) -> Widening:
        limits, factor, spacing = [], 1.0, GROUP_SPACING * (ball.eps if ball.is_round else 1)
        if scope.times is not None:
            doublings = math.frexp(ball.eps)[1] - math.frexp(scope.time_limit)[1]
            if ball.is_round and 0 < scope.time_limit < math.inf and abs(doublings) < MOST_DOUBLINGS:
                factor = 2.0**doublings
            if factor > 1 and factor * max(float(scope.times.max()), -float(scope.times.min())) > LARGEST_TIME:
                factor = 1.0
            limits.append(scope.time_limit * factor)
        if scope.groups is not None:
            limits.append(spacing / 2)
        return cls(ball.with_limits(limits), factor, spacing)

    @property
    def has_times_like_eps(self) -> bool:
        """Whether the times, which must be there, could be scaled."""
        return self.ball.eps / 2 <= self.ball.limits[0] <= 2 * self.ball.eps

    def apply(self, points: Floats, scope: Scope, pool: ThreadPool) -> Floats:
        """The points with the further columns. A new row's time may overflow, and is then near none."""
        columns = [
            (values, factor)
            for values, factor in ((scope.times, self.time_factor), (scope.groups, self.group_spacing))
            if values is not None
        ]
        n_rows, n_given = points.shape
        wide = empty_on_large_pages(n_rows * (n_given + len(columns)), np.float64).reshape(n_rows, -1)
        # A row as one item is copied much faster than its values one by one.
        row = np.dtype((np.void, n_given * points.itemsize))

        def fill(start: int, stop: int) -> None:
            with np.errstate(over="ignore", under="ignore"):
                for first in range(start, stop, ROWS_A_STEP):
                    block = slice(first, min(first + ROWS_A_STEP, stop))
                    wide[block, :n_given].view(row)[:] = points[block].view(row)
                    for place, (values, factor) in enumerate(columns, n_given):
                        np.multiply(values[block], factor, out=wide[block, place])
                    if scope.groups is not None:
                        wide[block, -1] += points[block, 0].clip(-self.group_spacing / 8, self.group_spacing / 8)

        pool.over(n_rows, fill)
        return wide
