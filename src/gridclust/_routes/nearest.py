"""The reduced distance from some of the points to their k-th nearest, themselves included: by tree or by products."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

from .._base.memory import empty_on_large_pages
from .._base.thread_limits import count_openmp_threads
from .._base.threads import ThreadPool
from .._base.types import Array, Floats, Rows
from .._core.tree.nearest import find_kth, put_by_row
from .._core.tree.rough import fill_rough_leaves
from .._geometry.ball import EUCLIDEAN
from .._geometry.pairwise import squared_lengths
from . import costs, tuning
from .kdtree import LEAF, Tree, Work, build_tree


class Space(NamedTuple):
    """A tree and a norm: what the kernels that search for nearest points walk in."""

    tree: Tree
    norm: int
    p: float  # of the norm MINKOWSKI
    poll: Callable[[], None]
    rough_leaves: Array | None = None  # in float32, where that is faster (src/_core/tree/rough.pyx)
    centres: Floats | None = None  # of those leaves


def prepare_space(tree: Tree, norm: int, p: float, n_queries: int, pool: ThreadPool) -> Space:
    n_leaves, dim = len(tree.leaves), tree.dim
    if not _suits_rough(norm, dim) or n_queries * tuning.ROUGH_LEAVES_A_QUERY < n_leaves:
        return Space(tree, norm, p, pool.poll)
    rough_leaves, centres = np.empty((n_leaves, dim + 1, LEAF), np.float32), np.empty((n_leaves, dim))
    chunks = pool.ranges(n_leaves, 1 + tuning.MEASURED_VALUES // (dim * LEAF))
    pool.map(partial(fill_rough_leaves, tree.leaves, rough_leaves, centres), chunks)
    return Space(tree, norm, p, pool.poll, rough_leaves, centres)


def _suits_rough(norm: int, dim: int) -> bool:
    return norm == EUCLIDEAN and tuning.LEAST_ROUGH_COLUMNS <= dim <= tuning.MOST_ROUGH_COLUMNS


def find_in_tree(tree: Tree, asked: Array, k: int, norm: int, pool: ThreadPool) -> Floats:
    """`asked` are rows of the tree's points. `norm` is EUCLIDEAN, MANHATTAN or CHEBYSHEV."""
    n_points = len(tree.rows)
    are_all = len(asked) == n_points and bool((asked[1:] > asked[:-1]).all())
    places = None if are_all else find_places(tree.rows, asked)
    by_place, by_row = empty_on_large_pages(n_points, np.float64), empty_on_large_pages(n_points, np.float64)
    chunks = batches(tree, n_points if places is None else len(places), pool)
    pool.map(partial(find_kth, prepare_space(tree, norm, 2.0, len(asked), pool), k, by_place, places), chunks)
    pool.over(n_points, put_by_row, by_place, tree.rows, by_row)
    return by_row if are_all else by_row.take(asked)


def batches(tree: Tree, n_queries: int, pool: ThreadPool) -> list[tuple[int, int]]:
    """Ranges of queries that start at whole leaves. The kernels poll, so these need only move the progress bar."""
    size = tuning.CHUNK_QUERIES * 4 // tree.dim**2
    leaves = pool.ranges(-(-n_queries // LEAF), max(size // LEAF, tuning.LEAST_LEAVES), per_thread=8)
    return [(first * LEAF, min(last * LEAF, n_queries)) for first, last in leaves]


def time_in_tree(tree: Tree, asked: Array, k: int, rival: float, pool: ThreadPool) -> float:
    distances = np.empty(len(tree.rows))

    def search(places: Rows, start: int, stop: int) -> Work:
        boxes, leaves, points = find_kth(Space(tree, EUCLIDEAN, 2.0, pool.poll), k, distances, places, start, stop)
        return boxes, round(leaves * (tuning.ROUGH_LEAF if _suits_rough(EUCLIDEAN, tree.dim) else 1)), points

    return costs.try_searches(search, find_places(tree.rows, asked), tree.dim, rival, pool)[0]


def find_places(rows: Rows, asked: Array) -> Rows:
    """Where the asked rows stand in an order of all the rows, ascending."""
    is_asked = np.zeros(len(rows), bool)
    is_asked[asked] = True
    return np.flatnonzero(is_asked.take(rows)).astype(np.uint32)


def time_by_products(points: Floats, n_asked: int, k: int) -> float:
    """scikit-learn's search runs on OpenMP's threads whatever `n_jobs` is, and ours of its candidates on one."""
    n_points, dim = points.shape
    pairs = n_points * (tuning.NEAREST_PAIR + tuning.NEAREST_COLUMN * dim)
    heap = k * (1 + math.log(n_points / k)) * k.bit_length() * tuning.HEAP_LEVEL
    candidates = (k + 1) * tuning.CANDIDATE_COLUMN * dim
    start = tuning.NEAREST_CALL + tuning.NEAREST_VALUE * points.size
    return start + n_asked * ((pairs + heap) / count_openmp_threads(None) + candidates)


def find_by_products(points: Any, asked: Array, k: int, pool: ThreadPool) -> Floats:
    """scikit-learn proposes neighbours from matrix products, and they are measured again by the sum that DBSCAN uses.

    Products lose the digits of short distances between long rows. A row for which that could hide a nearer neighbour
    goes to the tree or, if sparse, gets more candidates.
    """
    n_rows, is_sparse = points.shape[0], sparse.issparse(points)
    centred = points if is_sparse else points - np.median(points[:: 1 + n_rows // 100], axis=0)
    search = NearestNeighbors(algorithm="brute", n_jobs=pool.n_jobs).fit(centred)
    lengths = np.sqrt(squared_lengths(centred))
    rounding = ((np.diff(points.indptr).max() if is_sparse else points.shape[1]) + 8) * 2.0**-52
    reduced, is_sure = np.empty(len(asked)), np.zeros(len(asked), bool)
    n_candidates = min(k + 1, n_rows)
    while len(unsure := np.flatnonzero(~is_sure)):
        n_values = len(unsure) * n_candidates * (1 + points.nnz // n_rows if is_sparse else 1)
        for places in np.array_split(unsure, min(1 + n_values // tuning.MEASURED_VALUES, len(unsure))):
            rows = asked[places]
            rough, candidates = search.kneighbors(centred[rows], n_candidates)
            reduced[places] = kth = np.partition(_squared_distances(points, rows, candidates), k - 1, axis=1)[:, k - 1]
            # A nearer row is at most that much longer than this one, which bounds the error of their product.
            error = rounding * (2 * lengths[rows] + np.sqrt(kth)) ** 2
            is_tie = is_sparse & (error < 1e-10 * kth)  # any that was missed is as near, but for rounding
            is_sure[places] = (rough[:, -1] ** 2 > kth + error) | is_tie | (kth == 0) | (n_candidates == n_rows)
        if not is_sparse and not is_sure.all():
            reduced[~is_sure] = find_in_tree(build_tree(points, pool), asked[~is_sure], k, EUCLIDEAN, pool)
            break
        n_candidates = min(4 * n_candidates, n_rows)
    return reduced


def _squared_distances(points: Any, rows: Array, candidates: Array) -> Floats:
    if sparse.issparse(points):
        differences = points[rows.repeat(candidates.shape[1])] - points[candidates.ravel()]
        return squared_lengths(differences).reshape(candidates.shape)
    totals = np.zeros(candidates.shape)
    for column in points.T:
        totals += np.square(column[rows, None] - column[candidates])
    return totals
