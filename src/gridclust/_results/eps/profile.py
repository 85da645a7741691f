"""DBSCAN's figures at each of several values of eps."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..._base.types import Array, Floats
from ..._core.common import sampling
from ..._inputs.columns import read_column
from ..._inputs.parameters import check_eps, is_number
from . import tuning
from .distances import LARGEST_EPS, measure, no_scale, positive
from .fits import Fit, fit_at, fit_below
from .problem import Problem, read_problem

FIELDS = np.dtype([("eps", float), ("n_clusters", np.int64), ("noise_share", float), ("largest_share", float)])


class Line(NamedTuple):
    """A row of the profile."""

    eps: float
    n_clusters: int
    noise_share: float
    largest_share: float

    @classmethod
    def of(cls, fit: Fit, n_rows: int) -> Line:
        sizes = fit.sizes
        return cls(fit.eps, len(sizes), (n_rows - int(sizes.sum())) / n_rows, int(sizes.max(initial=0)) / n_rows)


def eps_profile(
    X: Any,
    min_samples: int = 5,
    metric: Any = "euclidean",
    eps: Any = None,
    *,
    groups: Any = None,
    boxsize: Any = None,
    n_jobs: int | None = None,
) -> Array:
    """How the result of :class:`DBSCAN` changes with eps: a table with a row for each value.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        The rows that you will cluster.
    min_samples : int, default=5
        That of the fit.
    metric : str or callable, default="euclidean"
        That of the fit. Distances are in metres for ``"geographic"``.
    eps : float or sequence of floats, default=None
        The values to try, in any order. Each costs at most one fit. By default there are eight, ascending. They lie
        between mostly noise and mostly one cluster, and closest together where the result changes most.
    groups : array-like of shape (n_samples,), or a table of such columns, default=None
        Neighbours are also in the same group, as in :meth:`DBSCAN.fit`.
    boxsize : float or array-like of shape (n_features,), default=None
        The lengths of a periodic box, as in :class:`DBSCAN`.
    n_jobs : int, default=None
        The number of threads, as in :class:`DBSCAN`.

    Returns
    -------
    profile : structured ndarray of shape (n_values,)
        The fields are ``eps``, ``n_clusters``, ``noise_share`` and ``largest_share``. The last two are the rows that
        are noise and those in the largest cluster, as shares of all rows. All are exactly those of a fit.

    Examples
    --------
    >>> from gridclust import eps_profile
    >>> profile = eps_profile([[0], [1], [4], [6], [20]], min_samples=2, eps=[1, 2, 3])
    >>> profile["n_clusters"]
    array([1, 2, 1])
    >>> profile["largest_share"]
    array([0.4, 0.4, 0.8])
    """
    problem = read_problem(X, min_samples, metric, n_jobs, groups, boxsize)
    if eps is None:
        return np.array(profile_own_values(problem), FIELDS)
    distinct, places = np.unique(read_values(eps), return_inverse=True)
    lines, fit = [], None
    for value in distinct[::-1].tolist():
        fit = fit_at(value, problem) if fit is None else fit_below(value, fit)
        lines.append(Line.of(fit, problem.n_rows))
    return np.array(lines[::-1], FIELDS).take(places)


def read_values(eps: Any) -> Floats:
    if is_number(eps) or isinstance(eps, str):
        return np.array([check_eps(eps)])
    values, missing, _ = read_column(eps, "eps")
    if len(values) == 0 or missing is not None:
        raise ValueError("eps must hold at least one value, and none may be missing.")
    return np.array([check_eps(value) for value in values.tolist()])


def profile_own_values(problem: Problem) -> list[Line]:
    """Each new value goes between the two where the curves are least known.

    On a plot of the two shares against the logarithm of eps, a curve runs through the box that two neighbouring lines
    span. The largest box is cut in half. At the two ends of the range, which are not fitted, the rows are taken to be
    all noise and all one cluster.
    """
    low, high = find_range(problem)
    lines = [Line(low, 0, 1.0, 0.0), Line(high, 1, 0.0, 1.0)]
    fits: list[Fit | None] = [None, None]
    for _ in range(tuning.VALUES):
        areas = [_area_between(*pair) for pair in pairwise(lines)]
        upper = 1 + areas.index(max(areas))
        value, above = _round_middle(lines[upper - 1].eps, lines[upper].eps), fits[upper]
        fit = fit_at(value, problem) if above is None else fit_below(value, above)
        lines.insert(upper, Line.of(fit, problem.n_rows))
        fits.insert(upper, fit)
    return lines[1:-1]


def _area_between(lower: Line, upper: Line) -> float:
    change = abs(upper.noise_share - lower.noise_share) + abs(upper.largest_share - lower.largest_share)
    return (change + tuning.LEAST_CHANGE) * (math.log(upper.eps) - math.log(lower.eps))


def _round_middle(low: float, high: float) -> float:
    """Near their geometric mean, in few digits."""
    middle, width = math.sqrt(low) * math.sqrt(high), math.log(high) - math.log(low)
    rounded = (float(f"{middle:.{n_digits}g}") for n_digits in range(1, 18))
    return next(value for value in rounded if abs(value / middle - 1) <= min(width, 1) / 10)


def find_range(problem: Problem) -> tuple[float, float]:
    """From where few rows are core to where nearly all are, and somewhat beyond."""
    problem.check_enough_rows()
    for sample, share, n_asked in ((*_thin(problem), tuning.ROWS_FOR_RANGE), (problem, 1.0, None)):
        # Among a share of the rows, the neighbour with that share of the rank is about as far away.
        rank = math.ceil((problem.min_samples - 1) * share)
        measured = measure(sample, min(1 + max(rank, 1), sample.n_rows), n_asked)
        if len(distances := np.sort(positive(measured))):
            low, high = (float(distances[int(part * len(distances))]) for part in tuning.RANGE_SHARES)
            margin = max((high / low) ** tuning.RANGE_MARGIN, tuning.LEAST_MARGIN)
            return low / margin, min(high * margin, LARGEST_EPS)
    raise no_scale(measured, " Pass eps.")


def _thin(problem: Problem) -> tuple[Problem, float]:
    """Some of the rows, since a search among all would take as long as several fits; and their share of each group."""
    share = max(1 / tuning.THINNING, tuning.LEAST_THINNED / problem.n_rows)
    if share >= 1 or not problem.geometry.has_coordinates:
        return problem, 1.0
    groups, sizes = problem.scope.groups, problem.group_sizes()
    if groups is None or share * np.average(sizes, weights=sizes) >= tuning.ROWS_A_THINNED_GROUP * problem.min_samples:
        return problem.take(sampling.draw_rows(problem.n_rows, round(share * problem.n_rows))), share
    is_kept = np.arange(len(sizes)) % round(1 / share) == 0
    return problem.take(np.flatnonzero(is_kept.take(groups))), 1.0
