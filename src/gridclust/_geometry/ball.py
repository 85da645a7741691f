"""The neighbourhood of a point, as the kernels take it (src/_core/geometry/metric.pxd)."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from .._base.types import Floats

EUCLIDEAN, MANHATTAN, CHEBYSHEV, MINKOWSKI = range(4)
STEPS = 2048
NO_POWERS = np.zeros(1)


class Ball:
    """All points within eps by the p-norm. Two points are neighbours if their reduced distance is at most `limit`.

    For a general p the kernels sum lower bounds from the table `powers`. A sum up to `surely` is inside whatever
    the table lost; one between that and `limit` is measured again with pow.

    A *compound* ball has periods, or further columns after the `n_space` of the norm, each with a limit of its own.
    """

    periods: Floats | None = None  # of the columns of space; 0 for an open one
    limits: tuple[float, ...] = ()
    extents: Floats | None = None  # both, for the kernels

    def __init__(
        self, eps: float, dim: int, p: float = 2.0, *, on_sphere: bool = False, limit: float | None = None
    ) -> None:
        self.eps, self.dim, self.p, self.on_sphere = eps, dim, p, on_sphere
        self.n_space = dim
        self.norm = {2.0: EUCLIDEAN, 1.0: MANHATTAN, math.inf: CHEBYSHEV}.get(p, MINKOWSKI)
        self.limit = limit if limit is not None else eps * eps if self.norm == EUCLIDEAN else eps
        self.surely = self.power_limit = self.limit
        self.powers, self.steps, self.unit = NO_POWERS, 0.0, 1.0
        if self.norm == MINKOWSKI:
            self.powers, largest_step = _tabulate_powers(p)
            self.steps = min(STEPS / eps * (1 - 1e-12), 1e308)
            self.limit = 1.0
            self.surely = 1 - dim * largest_step - 1e-9 * p if eps > 1e-300 else -1.0
            if abs(p * math.log2(eps)) > 900:  # eps**p is out of range
                self.unit = eps
            self.power_limit = (eps / self.unit) ** p

    def for_any_points(self) -> Ball:
        """The same ball, for points that need not be unit vectors."""
        return Ball(self.eps, self.dim) if self.on_sphere else self

    def with_periods(self, periods: Floats) -> Ball:
        return self._compound(periods if periods.any() else None, self.limits)

    def with_limits(self, limits: Sequence[float]) -> Ball:
        """The ball for points with more columns, in which neighbours differ by at most these."""
        return self._compound(self.periods, (*self.limits, *limits))

    def _compound(self, periods: Floats | None, limits: tuple[float, ...]) -> Ball:
        ball = copy.copy(self)
        ball.periods, ball.limits, ball.dim, ball.extents = periods, limits, self.n_space + len(limits), None
        if periods is not None or limits:
            lengths = np.full(self.n_space, np.inf) if periods is None else np.where(periods > 0, periods, np.inf)
            ball.extents = np.append(lengths, limits)
        return ball

    @property
    def n_filled_dims(self) -> int:
        """Unit vectors have three columns, but fill only a surface."""
        return 2 if self.on_sphere else self.dim

    @property
    def is_round(self) -> bool:
        """False if eps is so extreme that squares under- or overflow, and geometry no longer predicts the test."""
        return 1e-140 < self.eps < 1e140


@lru_cache(maxsize=8)
def _tabulate_powers(p: float) -> tuple[Floats, float]:
    powers = np.linspace(0, 1, STEPS + 1) ** p * (1 - 1e-9)
    return np.append(powers, 2.0), float(powers[-1] - powers[-2]) * 1.001
