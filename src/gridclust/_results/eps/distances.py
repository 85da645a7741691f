"""The distance from each row to its k-th nearest."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from ..._base.thread_limits import count_openmp_threads
from ..._base.threads import ThreadPool
from ..._base.types import Array, Floats
from ..._core.common import sampling
from ..._dbscan.settings import BRUTE_COLUMNS
from ..._geometry.base import Geometry
from ..._geometry.metrics import PLANE
from ..._routes.bits import find_kth_of_bits
from ..._routes.choose import find_kth_distances
from .problem import Problem, read_problem

LARGEST_EPS = 1e305  # that is tried, which leaves room for a step beyond it
ROUGHEST = 1e-6  # the share of a distance that scaling the columns may add to it
WORK_A_ROW = 10  # at least, in rows of a fit on the grid


def k_distances(X: Any, min_samples: int = 5, metric: Any = "euclidean", *, n_jobs: int | None = None) -> Floats:
    """For each row, the distance to its `min_samples`-th nearest row, itself included.

    That is the least eps at which the row is core.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
    min_samples : int, default=5
    metric : str or callable, default="euclidean"
    n_jobs : int, default=None
        All as in :class:`DBSCAN`.

    Returns
    -------
    distances : ndarray of shape (n_samples,)
        In the unit of eps.

    Examples
    --------
    >>> from gridclust import k_distances
    >>> k_distances([[0], [1], [3], [7]], min_samples=2)
    array([1., 1., 2., 4.])
    """
    problem = read_problem(X, min_samples, metric, n_jobs)
    problem.check_enough_rows()
    return measure(problem, problem.min_samples)


def measure(problem: Problem, k: int, most_rows: int | None = None) -> Floats:
    """The distance to the k-th nearest row, from all rows or from about `most_rows` of them, always the same ones."""
    asked = sampling.draw_rows(problem.n_rows, most_rows or problem.n_rows)
    table, geometry, n_jobs = problem.table, problem.geometry, problem.n_jobs
    if sparse.issparse(table) and not geometry.keeps_sparse(table):
        table = table.toarray()
    if (bits := geometry.as_bits(table)) is not None:
        with _thread_pool(table, n_jobs) as pool:
            return find_kth_of_bits(bits, geometry.divisor(table.shape[1]), asked, k, pool)
    if not geometry.has_kernel(table):
        return _by_scaling(table, asked, k, geometry, n_jobs)
    return _by_kernels(table, asked, k, geometry, n_jobs)


def positive(distances: Floats) -> Floats:
    """Those that say something of the scale of eps: a row at 0 is core at any eps, and one at infinity at none."""
    return distances[(distances > 0) & (distances < LARGEST_EPS)]


def _by_scaling(table: Any, asked: Array, k: int, geometry: Geometry, n_jobs: int | None) -> Floats:
    """From scaled columns, rounded up by their error. Where the metric has none, or they are too rough, by search."""
    with ThreadPool(n_jobs, table.shape[0]) as pool:
        scaling = geometry.scaling(table, geometry.search_parameters(table), pool)
        if scaling is None or scaling.map.p != 2:
            return _by_search(table, asked, k, geometry, n_jobs)
        points = scaling.embed(scaling.read(table, pool), pool)
    distances = _by_kernels(points, asked, k, PLANE, n_jobs)
    errors = np.where(distances > 0, scaling.error_at(distances), 0)
    distances += errors
    if (are_rough := errors > ROUGHEST * distances).any():
        distances[are_rough] = _by_search(table, asked[are_rough], k, geometry, n_jobs)
    return distances


def _thread_pool(table: Any, n_jobs: int | None) -> ThreadPool:
    n_rows, n_columns = table.shape
    n_threads = count_openmp_threads(n_jobs) if n_columns > BRUTE_COLUMNS else n_jobs  # as in a fit
    return ThreadPool(n_threads, n_rows * max(WORK_A_ROW, n_columns))


def _by_kernels(table: Any, asked: Array, k: int, geometry: Geometry, n_jobs: int | None) -> Floats:
    with _thread_pool(table, n_jobs) as pool:
        points, ball = geometry.embed(table, 1, pool)[0], geometry.ball(1, table.shape[1])
        if not geometry.keeps_distances(table):
            return _by_search(table.astype(np.float64), asked, k, geometry, n_jobs)
        return geometry.to_distances(find_kth_distances(points, asked, k, ball.norm, pool))


def _by_search(table: Any, asked: Array, k: int, geometry: Geometry, n_jobs: int | None) -> Floats:
    options = {"metric": geometry.metric, "metric_params": geometry.search_parameters(table) or None, "p": None}
    search = NearestNeighbors(n_neighbors=k, n_jobs=n_jobs, **options).fit(table)
    return search.kneighbors(table[asked])[0][:, -1]
