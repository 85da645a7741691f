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
    parents: Array  # its cluster at the next level; at the last level, 0

    @classmethod
    def of(cls, fit: Fit) -> Level:
        core_rows = fit.number_among_all(find_first_rows(fit.marks))
        return cls(fit.eps, fit.sizes, core_rows, np.zeros(len(core_rows), np.uint32))

    def below(self, above: Fit) -> Level:
        return self._replace(parents=above.clusters_of(self.core_rows))


def find_levels(problem: Problem, scales: Scales) -> list[Level]:
    """By rising eps, from where nearly all rows are noise to where nearly all are in one cluster. None is empty."""
    start = fit_at(scales.middle * OFF_THE_TIE, problem)
    return _descend(start, problem, scales)[::-1] + _ascend(start, problem, scales)


def _descend(fit: Fit, problem: Problem, scales: Scales) -> list[Level]:
    levels, step = [], scales.step
    while fit.sizes.sum() > tuning.FEW_CLUSTERED * problem.n_rows and (eps := fit.eps / math.exp(step)) > scales.least:
        above, fit = fit, fit_below(eps, fit)
        if len(fit.sizes):
            levels.append(Level.of(fit).below(above))
        step = _next_step(step, fit, above, problem, scales)
    return levels


def _ascend(fit: Fit, problem: Problem, scales: Scales) -> list[Level]:
    """Beyond the k-distances, a single far level tells which clusters are well apart."""
    levels, step = [], scales.step
    while fit.sizes.max(initial=0) < tuning.SWALLOWED * problem.n_rows and fit.eps < scales.far:
        eps = fit.eps * math.exp(step) if fit.eps < scales.most else scales.far * OFF_THE_TIE
        below, fit = fit, fit_at(eps, problem)
        if len(below.sizes):
            levels.append(Level.of(below).below(fit))
        step = _next_step(step, below, fit, problem, scales)
    return [*levels, Level.of(fit)]


def _next_step(step: float, below: Fit, above: Fit, problem: Problem, scales: Scales) -> float:
    """Steps get longer while little changes, in the number of clustered rows and in that of pairs within a cluster."""
    more_rows = above.sizes.sum() - below.sizes.sum()
    more_pairs = np.linalg.norm(above.sizes) - np.linalg.norm(below.sizes)
    if max(more_rows, more_pairs) > tuning.QUIET * problem.n_rows * step / scales.step:
        return scales.step
    return min(2 * step, max(scales.window, tuning.LONGEST_STEP))
