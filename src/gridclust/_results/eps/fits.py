"""DBSCAN on the same rows at one eps after another.

A row that is noise at some eps is neither core nor the neighbour of a core row there, and so not at any smaller eps
either. Leaving it out of a fit at a smaller eps changes no other label, so fits get cheaper as eps falls.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.types import BORDER, Array, Marks
from ..._core.members import count_members, list_members
from ..._dbscan.model import fit_model
from ..._dbscan.searches import choose_search
from ..._dbscan.settings import Settings
from ..._stages.density import Density
from .problem import Problem
from .tuning import LEAST_NOISE_TO_DROP

NO_WEIGHTS = None, 1.0, 1.0


class Fit(NamedTuple):
    eps: float
    problem: Problem  # of the rows that were clustered
    rows: Array | None  # their numbers among all rows, ascending; None if they are all
    marks: Marks
    sizes: Array  # of the clusters

    def clusters_of(self, rows: Array) -> Array:
        """The cluster of each of these rows, which are not noise."""
        return self.marks.take(rows if self.rows is None else self.rows.searchsorted(rows)) & ~BORDER

    def number_among_all(self, rows: Array) -> Array:
        return rows if self.rows is None else self.rows.take(rows)


def fit_at(eps: float, problem: Problem, rows: Array | None = None) -> Fit:
    geometry, table = problem.geometry, problem.table
    options = {"metric": geometry.metric, "metric_params": None, "algorithm": "auto", "leaf_size": 30, "p": None}
    settings = Settings(eps, problem.min_samples, geometry, options)
    with settings.thread_pool(table, problem.n_jobs) as pool:
        if geometry.is_symmetric:
            search = choose_search(settings, table, problem.n_jobs, pool)
            marks = search.cluster(Density.of(problem.min_samples, None), pool, problem.scope)
        else:
            marks = fit_model(settings, table, NO_WEIGHTS, problem.n_jobs, pool).marks
    return Fit(eps, problem, rows, marks, count_members(marks))


def fit_below(eps: float, above: Fit) -> Fit:
    """The fit at an eps no larger than that of `above`."""
    n_members = int(above.sizes.sum())
    if n_members == 0:
        return above._replace(eps=eps)
    if n_members > (1 - LEAST_NOISE_TO_DROP) * len(above.marks) or not can_drop_rows(above.problem):
        return fit_at(eps, above.problem, above.rows)
    kept = list_members(above.marks, n_members)
    return fit_at(eps, above.problem.take(kept), above.number_among_all(kept))


def can_drop_rows(problem: Problem) -> bool:
    """Whether the test of a pair is sure to be the same, down to its rounding, whichever other rows there are."""
    return isinstance(problem.table, np.ndarray) and problem.geometry.has_kernel(problem.table)
