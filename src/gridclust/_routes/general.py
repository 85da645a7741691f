"""Neighbours by any other metric, from scikit-learn in chunks of bounded size."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.neighbors import BallTree, NearestNeighbors

from .._base.threads import ThreadPool
from .._base.types import Array, Rows
from .._geometry.base import Geometry
from . import tuning


class GeneralFinder:
    """Searches as scikit-learn's DBSCAN would: by ball tree where it does, else by brute force."""

    def __init__(self, points: Any, eps: float, geometry: Geometry, options: dict[str, Any]) -> None:
        """`options` are those of NearestNeighbors."""
        self.points, self.eps, self.geometry, self.options = points, eps, geometry, options
        metric, wants_tree = options["metric"], wants_ball_tree(points.shape, options["algorithm"])
        parameters = options["metric_params"] or {}
        self.tree = None
        if wants_tree and geometry.suits_ball_tree and _suits_tree(points):
            self.tree = BallTree(points, options["leaf_size"], metric=metric, **parameters)

    def own_pairs(self, pool: ThreadPool) -> Iterator[Rows]:
        for pairs in self._pairs(self.points, pool, upper_only=True):
            yield pairs.compress(pairs[:, 0] < pairs[:, 1], axis=0)

    def pairs_with(self, queries: Any, pool: ThreadPool) -> Iterator[Rows]:
        return self._pairs(queries, pool, upper_only=False)

    def _pairs(self, queries: Any, pool: ThreadPool, upper_only: bool) -> Iterator[Rows]:
        n_queries = queries.shape[0]
        step = max(tuning.USUAL_QUERIES, n_queries // tuning.USUAL_CHUNKS)
        step = max(tuning.LEAST_QUERIES, min(step, tuning.MOST_PAIRS // self.points.shape[0]))
        if self.tree is None or not _suits_tree(queries):
            for start in pool.each(range(0, n_queries, step), "measuring"):
                first = start if upper_only else 0
                chunk = queries[start : start + step] if step < n_queries else queries
                with config_context(assume_finite=True, skip_parameter_validation=True):
                    search = NearestNeighbors(radius=self.eps, **{**self.options, "algorithm": "brute"})
                    search.fit(self.points[first:] if first else self.points)
                    found = search.radius_neighbors(chunk, return_distance=False)
                yield _as_pairs(found, start, first)
            return

        def search_tree(start: int) -> Rows:
            return _as_pairs(self._own_tree().query_radius(queries[start : start + step], self.eps), start, 0)

        for start in pool.each(range(0, n_queries, step * pool.n_threads), "measuring"):
            yield from pool.map(search_tree, zip(range(start, n_queries, step)[: pool.n_threads]))

    def _own_tree(self) -> Any:
        """A tree for one thread. scikit-learn's Mahalanobis distance has scratch memory that must not be shared."""
        assert self.tree is not None
        if self.geometry.threads_share_ball_tree:
            return self.tree
        return copy.deepcopy(self.tree, {id(array): array for array in self.tree.get_arrays()})  # all but its arrays


def wants_ball_tree(shape: tuple[int, int], algorithm: str) -> bool:
    """Whether scikit-learn's DBSCAN would search a table of this shape by a tree, if the metric has one."""
    return shape[1] <= 15 and shape[0] > 11 if algorithm == "auto" else algorithm != "brute"


def _suits_tree(table: Any) -> bool:
    """NaN or infinity, which `assume_finite` lets in, would spoil the bounds of its nodes."""
    return not sparse.issparse(table) and bool(np.isfinite(table).all())


def _as_pairs(neighbours: Array, first_query: int, first_point: int) -> Rows:
    counts = np.fromiter(map(len, neighbours), np.intp, len(neighbours))
    pairs = np.empty((counts.sum(), 2), np.uint32)
    pairs[:, 0] = np.arange(first_query, first_query + len(counts), dtype=np.uint32).repeat(counts)
    pairs[:, 1] = np.concatenate(neighbours) + first_point
    return pairs
