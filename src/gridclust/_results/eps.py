"""Choosing eps: the distance from each point to its min_samples-th neighbour."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from .._base.thread_limits import count_openmp_threads
from .._base.threads import ThreadPool
from .._base.types import Array, Floats
from .._core.common import sampling
from .._dbscan.settings import BRUTE_COLUMNS
from .._geometry.base import Geometry
from .._geometry.metrics import PLANE, geometry_of
from .._inputs.parameters import check_count, check_n_jobs
from .._routes.bits import find_kth_of_bits
from .._routes.choose import find_kth_distances

ENOUGH_FOR_A_CURVE = 20_000
ROUGHEST = 1e-6  # the share of a distance that scaling the columns may add to it
WORK_A_ROW = 10  # at least, in rows of a fit on the grid
OFF_THE_TIE = 1 + math.pi * 1e-5  # far more than rounding, and not a round number, which a lattice would hit again


def k_distances(X: Any, min_samples: int = 5, metric: Any = "euclidean", *, n_jobs: int | None = None) -> Floats:
    """For each row, the distance to its `min_samples`-th nearest row, itself included, in the unit of eps.

    A row is core for any eps at or above its distance.
    """
    return measure(X, min_samples, metric, n_jobs, None)


def suggest_eps(X: Any, min_samples: int = 5, metric: Any = "euclidean", *, n_jobs: int | None = None) -> float:
    """The knee of the sorted k-distances, where clusters end and noise begins. A start, to be checked on a plot.

    The knee is the distance between two rows, so the result is a little above it, where rounding cannot change a label.
    """
    return find_knee(np.sort(measure(X, min_samples, metric, n_jobs, ENOUGH_FOR_A_CURVE)))


def find_knee(curve: Floats) -> float:
    """The point furthest below the straight line from end to end, less the last hundredth, which outliers stretch."""
    positive = curve[(curve > 0) & np.isfinite(curve)]
    if len(positive) == 0:
        raise ValueError("Every row has min_samples - 1 copies of itself, so any eps makes all rows core.")
    top = max(curve[int(0.99 * (len(curve) - 1))], positive[0])
    curve = curve[curve <= min(top, positive[-1])]
    below = np.linspace(0, 1, len(curve)) - (curve - curve[0]) / (curve[-1] - curve[0] or 1)
    return float(max(curve[np.argmax(below)], positive[0])) * OFF_THE_TIE


def measure(X: Any, k: int, metric: Any, n_jobs: int | None, most_rows: int | None) -> Floats:
    """The k-distances of all rows, or of about `most_rows` of them."""
    check_n_jobs(n_jobs)
    k, geometry = check_count(k, "min_samples"), geometry_of(metric)
    table = geometry.read(X, accept_sparse=True)
    n_rows = table.shape[0]
    if k > n_rows:
        raise ValueError(f"min_samples is {k}, but there are only {n_rows} rows.")
    asked = sampling.draw_rows(n_rows, most_rows or n_rows)
    if sparse.issparse(table) and not geometry.keeps_sparse(table):
        table = table.toarray()
    if (bits := geometry.as_bits(table)) is not None:
        geometry.check_values(table)
        with _thread_pool(table, n_jobs) as pool:
            return find_kth_of_bits(bits, geometry.divisor(table.shape[1]), asked, k, pool)
    if not geometry.has_kernel(table):
        return _by_scaling(table, asked, k, geometry, n_jobs)
    return _by_kernels(table, asked, k, geometry, n_jobs)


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
