"""Rule 5: a cluster whose size is outside the limits becomes noise, and the rest are renumbered in order."""

from __future__ import annotations

import math
import sys
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from .._base.memory import empty_on_large_pages
from .._base.threads import SERIAL, ThreadPool
from .._base.types import BORDER, Array, Floats, Marks
from .._core.stages import sizes as kernels
from .._inputs.parameters import is_number


class SizeLimits(NamedTuple):
    """Inclusive, on the number of a cluster's members, or on their weights as math.fsum adds them."""

    least: float = -math.inf
    most: float = math.inf

    def allow(self, sizes: Any) -> Any:
        return (sizes >= self.least) & (sizes <= self.most)

    def renumbering(self, marks: Marks, weights: Floats | None) -> Marks | None:
        """What `apply_limits` needs for these marks, or None if every cluster stays."""
        n_places = kernels.count_places(marks)
        if weights is None or (weights[0] == weights[-1] and weights.min() == weights.max()):
            kernels.count_members(marks, counts := np.zeros(n_places, np.uint32))
            with np.errstate(over="ignore"):
                is_kept = self.allow(counts if weights is None else counts * weights[0])  # rounded once, as fsum is
        else:
            is_kept = self._allow_by_weight(marks, weights, n_places)
        return None if is_kept[1:].all() else _number_kept(is_kept)

    def _allow_by_weight(self, marks: Marks, weights: Floats, n_places: int) -> Array:
        """Plain sums decide the clusters that are further from a limit than any rounding error."""
        lost = kernels.weigh_members(marks, weights, sums := np.zeros(n_places))
        if lost == 0:
            return self.allow(sums)
        error = 2 * (lost + sum(math.ulp(limit) for limit in self if math.isfinite(limit)))
        if error < math.inf:
            is_kept = SizeLimits(self.least + error, self.most - error).allow(sums)
            is_doubtful = SizeLimits(self.least - error, self.most + error).allow(sums) != is_kept
        else:
            is_kept, is_doubtful = np.zeros(n_places, bool), np.ones(n_places, bool)
        doubtful = np.flatnonzero(is_doubtful[1:]) + 1
        if len(doubtful):
            their_marks = apply_limits(marks, _number_kept(is_doubtful), SERIAL)
            is_kept[doubtful] = self._allow_by_exact_weight(their_marks, weights, len(doubtful) + 1)[1:]
        return is_kept

    def _allow_by_exact_weight(self, marks: Marks, weights: Floats, n_places: int) -> Array:
        """Sums in two floats are mostly exact. Only if their error too could reach a limit is math.fsum needed."""
        kernels.weigh_members_closely(marks, weights, sums := np.zeros((n_places, 3)))
        with np.errstate(all="ignore"):  # a sum that overflows has an error of NaN
            totals = sums[:, 0] + sums[:, 1]
            is_kept, inexact = self.allow(totals), np.flatnonzero(sums[:, 2])
            errors = 2 * (sums[inexact, 2] + np.spacing(np.abs(totals[inexact])))
            gaps = np.minimum(np.abs(totals[inexact] - self.least), np.abs(totals[inexact] - self.most))
            doubtful = inexact[~(gaps > errors)]
        if len(doubtful):
            places = (marks + np.uint32(1)) & ~BORDER
            rows = np.flatnonzero(np.isin(places, doubtful))
            rows = rows[np.argsort(places[rows], kind="stable")]
            members = np.split(weights[rows], np.searchsorted(places[rows], doubtful[1:]))
            is_kept[doubtful] = [self.allow(_sum_exactly(part.tolist())) for part in members]
        return is_kept


def _number_kept(is_kept: Array) -> Marks:
    kernels.number_kept(is_kept.view(np.uint8), new_numbers := empty_on_large_pages(len(is_kept), np.uint32))
    return new_numbers


def _sum_exactly(weights: list[float]) -> float | Fraction:
    try:
        return math.fsum(weights)
    except OverflowError:
        return sum(map(Fraction, weights), Fraction(0))


def check_size_limits(min_cluster_size: Any, max_cluster_size: Any) -> SizeLimits | None:
    """None if there is no limit."""
    if min_cluster_size is None and max_cluster_size is None:
        return None
    limits = SizeLimits(
        -math.inf if min_cluster_size is None else _check_size(min_cluster_size, "min_cluster_size"),
        math.inf if max_cluster_size is None else _check_size(max_cluster_size, "max_cluster_size"),
    )
    if limits.least > limits.most:
        raise ValueError(f"min_cluster_size ({min_cluster_size}) is above max_cluster_size ({max_cluster_size}).")
    return limits


def _check_size(size: Any, name: str) -> float:
    if is_number(size) and size >= 0:
        return math.inf if isinstance(size, int) and size > sys.float_info.max else float(size)
    raise ValueError(f"The {name!r} parameter must be None or a number of at least 0. Got {size!r} instead.")


def apply_limits(marks: Marks, renumbering: Marks | None, pool: ThreadPool) -> Marks:
    """The marks of fitted or of new rows after rule 5. Those that are given do not change."""
    if renumbering is None:
        return marks
    new_marks = empty_on_large_pages(len(marks), np.uint32)
    pool.over(len(marks), kernels.write_new_marks, marks, renumbering, new_marks)
    return new_marks
