"""Choosing eps: the distance from each point to its min_samples-th neighbour."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from .._base.threads import ThreadPool
from .._base.types import Array, Floats
from .._core.grid import hashing
from .._core.tree import nearest
from .._geometry.ball import EUCLIDEAN, Ball
from .._geometry.base import Geometry
from .._geometry.metrics import PLANE, geometry_of
from .._inputs.parameters import check_count, check_n_jobs
from .._routes.kdtree import build_tree
from .._routes.tuning import ALWAYS_TREE

ENOUGH_FOR_A_CURVE = 20_000
ROUGHEST = 1e-6  # the share of a distance that scaling the columns may add to it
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
    asked = hashing.draw_rows(n_rows, most_rows or n_rows)
    if sparse.issparse(table) and not geometry.keeps_sparse(table):
        table = table.toarray()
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


def _by_kernels(table: Any, asked: Array, k: int, geometry: Geometry, n_jobs: int | None) -> Floats:
    with ThreadPool(n_jobs, 10 * table.shape[0]) as pool:
        points, ball = geometry.embed(table, 1, pool)[0], geometry.ball(1, table.shape[1])
        if not geometry.keeps_distances(table):
            return _by_search(table.astype(np.float64), asked, k, geometry, n_jobs)
        if ball.norm == EUCLIDEAN and (ball.dim > ALWAYS_TREE or sparse.issparse(points)):
            reduced = _by_products(points, asked, k, ball, pool, n_jobs)
        else:
            reduced = _by_tree(points, asked, k, ball, pool)
    return geometry.to_distances(reduced)


def _by_search(table: Any, asked: Array, k: int, geometry: Geometry, n_jobs: int | None) -> Floats:
    options = {"metric": geometry.metric, "metric_params": geometry.search_parameters(table) or None, "p": None}
    search = NearestNeighbors(n_neighbors=k, n_jobs=n_jobs, **options).fit(table)
    return search.kneighbors(table[asked])[0][:, -1]


def _by_tree(points: Floats, asked: Array, k: int, ball: Ball, pool: ThreadPool) -> Floats:
    tree = build_tree(points, pool)
    is_asked = np.zeros(len(points), bool)
    is_asked[asked] = True
    places, reduced = np.flatnonzero(is_asked[tree.rows]).astype(np.uint32), np.empty(len(points))
    pool.map(
        partial(nearest.find_kth, tree, ball.norm, k, reduced, places), pool.ranges(len(asked), max(1, 2**18 // k))
    )
    by_row = np.empty(len(points))
    by_row[tree.rows] = reduced
    return by_row[asked]


def _by_products(points: Any, asked: Array, k: int, ball: Ball, pool: ThreadPool, n_jobs: int | None) -> Floats:
    """scikit-learn proposes neighbours from matrix products, and they are measured again by the sum that DBSCAN uses.

    Products lose the digits of short distances between long rows. A row for which that could hide a nearer neighbour
    goes to the tree or, if sparse, gets more candidates.
    """
    n_rows, is_sparse = points.shape[0], sparse.issparse(points)
    centred = points if is_sparse else points - np.median(points[:: 1 + n_rows // 100], axis=0)
    search = NearestNeighbors(algorithm="brute", n_jobs=n_jobs).fit(centred)
    lengths = np.sqrt(_squared_lengths(centred))
    rounding = ((np.diff(points.indptr).max() if is_sparse else ball.dim) + 8) * 2.0**-52
    reduced, is_sure = np.empty(len(asked)), np.zeros(len(asked), bool)
    n_candidates = min(k + 1, n_rows)
    while len(unsure := np.flatnonzero(~is_sure)):
        n_values = len(unsure) * n_candidates * (1 + points.nnz // n_rows if is_sparse else 1)
        for places in np.array_split(unsure, min(1 + n_values // 2**20, len(unsure))):
            rows = asked[places]
            rough, candidates = search.kneighbors(centred[rows], n_candidates)
            reduced[places] = kth = np.partition(_squared_distances(points, rows, candidates), k - 1, axis=1)[:, k - 1]
            # A nearer row is at most that much longer than this one, which bounds the error of their product.
            error = rounding * (2 * lengths[rows] + np.sqrt(kth)) ** 2
            is_tie = error < 1e-10 * kth  # any that was missed is as near, but for rounding
            is_sure[places] = (rough[:, -1] ** 2 > kth + error) | is_tie | (kth == 0) | (n_candidates == n_rows)
        if not is_sparse and not is_sure.all():
            reduced[~is_sure] = _by_tree(points, asked[~is_sure], k, ball, pool)
            break
        n_candidates = min(4 * n_candidates, n_rows)
    return reduced


def _squared_lengths(points: Any) -> Floats:
    """Of each row, summed in column order if sparse."""
    if not sparse.issparse(points):
        return np.einsum("ij,ij->i", points, points)
    points.sort_indices()
    owners = np.arange(points.shape[0]).repeat(np.diff(points.indptr))
    return np.bincount(owners, points.data**2, points.shape[0]).astype(np.float64)


def _squared_distances(points: Any, rows: Array, candidates: Array) -> Floats:
    if sparse.issparse(points):
        differences = points[rows.repeat(candidates.shape[1])] - points[candidates.ravel()]
        return _squared_lengths(differences).reshape(candidates.shape)
    totals = np.zeros(candidates.shape)
    for column in points.T:
        totals += np.square(column[rows, None] - column[candidates])
    return totals
