"""The clusters at many values of eps, as a tree: each lies within one cluster of the next larger value."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.types import Array
from ..._core.stages.numbering import find_first_rows
from . import tuning
from .fits import Fit, fit_at, fit_below
from .problem import Problem
from .scales import Scales

OFF_THE_TIE = 1 + math.pi * 1e-5  # far more than rounding, and not a round number, which a lattice would hit again


class Level(NamedTuple):
    """The arrays have an entry for each cluster."""

    eps: float
    sizes: Array
    core_rows: Array  # one of each cluster
    groups: Array
    parents: Array  # its cluster at the next level; at the last level, its group

    @classmethod
    def of(cls, fit: Fit) -> Level:
        first_rows = find_first_rows(fit.marks)
        groups = fit.problem.groups_of(first_rows)
        return cls(fit.eps, fit.sizes, fit.number_among_all(first_rows), groups, groups)

    def below(self, above: Fit) -> Level:
        return self._replace(parents=above.clusters_of(self.core_rows))


def find_levels(problem: Problem, scales: Scales) -> list[Level]:
    """By rising eps, from nearly all noise to nearly all in one cluster for each group. None is without clusters."""
    start = fit_at(scales.middle * OFF_THE_TIE, problem)
    levels = _descend(start, problem, scales)[::-1] + _ascend(start, problem, scales)
    return [level for level in levels if len(level.sizes)]


def flag_largest(sizes: Array, parents: Array) -> Array:
    """Flag one largest of the clusters that have the same parent."""
    ranks, best = sizes << 32 | np.arange(len(sizes)), np.zeros(int(parents.max(initial=0)) + 1, np.int64)
    np.maximum.at(best, parents, ranks)
    return ranks == best.take(parents)


def _descend(fit: Fit, problem: Problem, scales: Scales) -> list[Level]:
    levels, step = [Level.of(fit)], scales.step
    while fit.sizes.sum() > tuning.FEW_CLUSTERED * problem.n_rows and (eps := fit.eps / math.exp(step)) > scales.least:
        above, fit = fit, fit_below(eps, fit)
        levels.append(Level.of(fit).below(above))
        step = _next_step(step, levels[-1], levels[-2], problem, scales)
    return levels[1:]


def _ascend(fit: Fit, problem: Problem, scales: Scales) -> list[Level]:
    """Beyond the k-distances, a single far level tells which clusters are well apart."""
    levels, step = [last := Level.of(fit)], scales.step
    while last.eps < scales.far and not _is_swallowed(last, problem):
        fit = fit_at(last.eps * math.exp(step) if last.eps < scales.most else scales.far * OFF_THE_TIE, problem)
        levels[-1] = last.below(fit)
        levels.append(last := Level.of(fit))
        step = _next_step(step, levels[-2], last, problem, scales)
    return levels


def _is_swallowed(level: Level, problem: Problem) -> bool:
    return bool(level.sizes[flag_largest(level.sizes, level.groups)].sum() >= tuning.SWALLOWED * problem.n_rows)


def _next_step(step: float, below: Level, above: Level, problem: Problem, scales: Scales) -> float:
    """Steps get longer while few rows join clusters, and no large clusters merge."""
    joined, merged = above.sizes.sum() - below.sizes.sum(), _size_as_one(above) - _size_as_one(below)
    if max(joined, merged) > tuning.QUIET * problem.n_rows * step / scales.step:
        return scales.step
    return min(2 * step, max(scales.window, tuning.LONGEST_STEP))


def _size_as_one(level: Level) -> float:
    """The rows that one cluster a group would need, to hold as many pairs as these do."""
    return float(np.sqrt(np.bincount(level.groups, np.square(level.sizes, dtype=float))).sum())
