"""An eps at which many rows are in clusters that last, and that have not yet merged."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._base.types import Array, Floats
from . import tuning
from .evidence import Evidence, weigh_evidence
from .levels import Level, find_levels
from .problem import Problem, read_problem
from .scales import Scales, find_scales


def suggest_eps(
    X: Any,
    min_samples: int = 5,
    metric: Any = "euclidean",
    *,
    groups: Any = None,
    boxsize: Any = None,
    n_jobs: int | None = None,
) -> float:
    """An eps for :class:`DBSCAN`, from how its clusters grow and merge as eps grows.

    It is the value that best divides the rows among clusters that stay apart for longer than chance would keep them.
    If there are no such clusters, it is the least value at which the result has settled, as a rule into one cluster.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        The rows that you will cluster.
    min_samples : int, default=5
        That of the fit.
    metric : str or callable, default="euclidean"
        That of the fit. Distances are in metres for ``"geographic"``.
    groups : array-like of shape (n_samples,), or a table of such columns, default=None
        Neighbours are also in the same group, as in :meth:`DBSCAN.fit`.
    boxsize : float or array-like of shape (n_features,), default=None
        The lengths of a periodic box, as in :class:`DBSCAN`.
    n_jobs : int, default=None
        The number of threads, as in :class:`DBSCAN`.

    Returns
    -------
    eps : float
        It is not the distance of a pair of rows, so rounding cannot change a label.

    See Also
    --------
    eps_profile : The number of clusters and the share of noise at several values.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from gridclust import DBSCAN, suggest_eps
    >>> X, _ = make_moons(1000, noise=0.05, random_state=0)
    >>> labels = DBSCAN(suggest_eps(X, min_samples=10), min_samples=10).fit_predict(X)
    >>> int(labels.max()) + 1
    2
    """
    return suggest(read_problem(X, min_samples, metric, n_jobs, groups, boxsize))


def suggest(problem: Problem) -> float:
    group_sizes = problem.group_sizes()
    if problem.min_samples == 1 < group_sizes.max():  # the clusters are those of 2, and one for each row of noise
        problem = problem._replace(min_samples=2)
    problem.check_enough_rows()
    if (groups := problem.scope.groups) is not None and group_sizes.min() < problem.min_samples:  # always noise
        problem = problem.take(np.flatnonzero(group_sizes.take(groups) >= problem.min_samples))
    scales = find_scales(problem)
    levels = find_levels(problem, scales)
    evidence = weigh_evidence(levels, problem.min_samples, scales)
    settled = _first_settled(levels, problem, scales)
    # Once the main cluster has settled, what follows may be even noise round it, where weak evidence is common.
    enough = [_weak_evidence(problem, scales) if level.eps < settled.eps else 1 for level in levels]
    are_real = [one.strength >= least for one, least in zip(evidence, enough, strict=True)]
    most_real = max(level.sizes[flags].sum() for level, flags in zip(levels, are_real, strict=True))
    if most_real < tuning.LEAST_REAL_SHARE * problem.n_rows:
        return settled.eps
    evidence = _beside_the_strongest(levels, evidence, problem)
    scores = [_score(levels, place, one, group_sizes, scales) for place, one in enumerate(evidence)]
    return levels[int(np.argmax(scores))].eps


def _weak_evidence(problem: Problem, scales: Scales) -> float:
    """The least strength that shows that there are real clusters beside the main one.

    Chance makes clusters only where the density is about what eps asks for. If the density varies widely, that is true
    of few rows at a time, and weaker evidence will do, unless min_samples is very small.
    """
    evenness, smallness = tuning.EVEN_SPREAD * scales.chance / scales.window, tuning.SMALL_COUNT / problem.min_samples
    return min(1, max(evenness, smallness, tuning.LEAST_STRENGTH))


def _beside_the_strongest(levels: list[Level], evidence: list[Evidence], problem: Problem) -> list[Evidence]:
    """Chance cuts thin shapes more often than round ones. Beside a large, clear cluster, weak ones count for less."""
    large, pairs = tuning.LARGE_SHARE * problem.n_rows, zip(levels, evidence, strict=True)
    strongest = max(one.strength[level.sizes >= large].max(initial=0) for level, one in pairs)
    divisor = np.clip(strongest / tuning.CLEAR_STRENGTH, 1, tuning.MOST_DISCOUNT)
    return [one._replace(strength=one.strength / divisor) for one in evidence]


def _score(levels: list[Level], place: int, evidence: Evidence, group_sizes: Array, scales: Scales) -> float:
    """The rows in real clusters, apart from the main one of each group, which will swallow the rest.

    A row counts for less if its cluster is about to grow or merge, and for more if its cluster is one of many. The main
    cluster enters only by a weak second factor, so that it is complete too where that costs the others nothing.
    """
    sizes = levels[place].sizes
    _, shares = _look_ahead(levels, place, tuning.LOOK_AHEAD * scales.window, scales)
    lasting = sizes * shares**tuning.GROWTH_POWER
    real = lasting * np.minimum(evidence.strength, 1) ** tuning.DOUBT_POWER
    information = np.log(group_sizes.take(levels[place].groups) / sizes)
    in_all = real.sum() + lasting[evidence.is_main].sum()
    return float((real * np.sqrt(information)).sum() * in_all**tuning.MAIN_POWER)


def _first_settled(levels: list[Level], problem: Problem, scales: Scales) -> Level:
    """The first level whose clusters hardly change in a window, or change little and then more, as noise joins them."""
    few = min(tuning.FEW_CLUSTERS * problem.min_samples, problem.n_rows / 2)
    few = max(few, tuning.LEAST_REAL_SHARE * problem.n_rows)
    unchanged = np.zeros(len(levels))
    for place, level in enumerate(levels):
        if level.sizes.sum() >= few:
            later, shares = _look_ahead(levels, place, scales.window, scales)
            unchanged[place] = (level.sizes * shares).sum() / later.sizes.sum()
    for level, now, at_next in zip(levels, unchanged, unchanged[1:], strict=False):
        if now >= tuning.SETTLED or now >= max(tuning.NEARLY_SETTLED, at_next):
            return level
    return levels[-1]


def _look_ahead(levels: list[Level], place: int, growth: float, scales: Scales) -> tuple[Level, Floats]:
    """The level where the logarithm of eps has grown by so much, and each cluster's share of its own one there."""
    first, goal = levels[place], levels[place].eps * math.exp(max(growth - scales.step / 2, scales.step / 2))
    clusters = np.arange(len(first.sizes))
    while place + 1 < len(levels) and levels[place].eps < goal:
        clusters, place = levels[place].parents.take(clusters), place + 1
    shares = first.sizes / levels[place].sizes.take(clusters)
    return levels[place], np.minimum(shares, 1)  # a cluster may lose a border row to another
