"""Euclidean neighbours from blocked matrix products, for sparse rows and for columns too many for a tree."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._base.thread_limits import count_openmp_threads, multiply
from .._base.threads import ThreadPool
from .._base.types import Array, Rows
from .._core import products
from .._geometry.ball import Ball
from . import tuning


class Scaled(NamedTuple):
    points: Any  # as given, for the exact test
    rough: Any  # float32, centred, in units of eps
    bounds: Array  # see products.select_pairs


class ProductFinder:
    """|a - b|² = |a|² + |b|² - 2 a·b, in float32. Pairs within its error bound of eps get the exact test."""

    def __init__(self, points: Any, ball: Ball) -> None:
        self.ball = ball
        self.is_sparse, sample = sparse.issparse(points), points[:: 1 + points.shape[0] // 16]
        if self.is_sparse:  # only columns that are mostly filled can be centred at little cost
            self.filled = np.flatnonzero(np.bincount(sample.indices) > sample.shape[0] // 2)
            sample = sample[:, self.filled].toarray()
        self.centre = np.sort(sample, axis=0)[len(sample) // 2]
        self.own = self._scale(points)

    def own_pairs(self, pool: ThreadPool) -> Iterator[Rows]:
        return self._pairs(self.own, pool)

    def pairs_with(self, queries: Any, pool: ThreadPool) -> Iterator[Rows]:
        return self._pairs(self._scale(queries), pool)

    def _scale(self, points: Any) -> Scaled:
        with np.errstate(all="ignore"):
            if self.is_sparse:
                rough = points - self._sparse_centre(points.shape) if len(self.centre) else points.copy()
                rough.data, n_terms = (rough.data / self.ball.eps).astype(np.float32), np.diff(rough.indptr)
                owners = np.repeat(np.arange(len(n_terms)), n_terms)
                squares = np.bincount(owners, np.square(rough.data, dtype=np.float64), len(n_terms))
            else:
                rough, n_terms = np.empty(points.shape, np.float32), points.shape[1]
                for start in range(0, len(points), tuning.BLOCK_ROWS):
                    block = slice(start, start + tuning.BLOCK_ROWS)
                    rough[block] = (points[block] - self.centre) / self.ball.eps
                squares = np.einsum("ij,ij->i", rough, rough).astype(np.float64)
            error = (n_terms + 8) * 2.0**-22 * (squares + 1)
            bounds = ((squares - 0.5 + np.array([[-1], [1]]) * error) / 2).astype(np.float32)
        if (too_large := ~(squares < 1e30) | (not self.ball.is_round)).any():  # all their pairs get the exact test
            bounds[:, too_large] = [[-np.inf], [np.inf]]
            if self.is_sparse:
                rough.data[too_large[owners]] = 0
            else:
                rough[too_large] = 0
        return Scaled(points, rough, bounds)

    def _sparse_centre(self, shape: tuple[int, int]) -> Any:
        values, columns = np.tile(self.centre, shape[0]), np.tile(self.filled, shape[0])
        return sparse.csr_matrix((values, columns, np.arange(shape[0] + 1) * len(self.filled)), shape)

    def _pairs(self, queries: Scaled, pool: ThreadPool) -> Iterator[Rows]:
        upper_only = queries is self.own
        n_rows, n_columns = queries.rough.shape[0], self.own.rough.shape[0]
        step = tuning.BLOCK_ROWS
        if n_rows <= 8 * step:  # less of a small triangle is wasted
            step //= 4
        found = np.empty((min(step, n_rows) * min(tuning.BLOCK_COLUMNS, n_columns), 2), np.uint32)
        space, n_threads = np.empty(len(found), np.float32), count_openmp_threads(pool.n_jobs)
        for column in pool.each(range(0, n_columns, tuning.BLOCK_COLUMNS), "measuring"):
            right = self.own.rough[column : column + tuning.BLOCK_COLUMNS].T
            right = right.tocsr() if self.is_sparse else right
            column_bounds = self.own.bounds[:, column : column + tuning.BLOCK_COLUMNS].copy()
            for row in range(0, min(n_rows, column + tuning.BLOCK_COLUMNS) if upper_only else n_rows, step):
                left = queries.rough[row : row + step]
                skipped = max(0, row - column) if upper_only and not self.is_sparse else 0
                dots = space[: left.shape[0] * (right.shape[1] - skipped)].reshape(left.shape[0], -1)
                if self.is_sparse:
                    (left @ right).toarray(out=dots)
                else:
                    multiply(left, right[:, skipped:], dots, n_threads)
                bounds = queries.bounds[:, row : row + step].copy(), column_bounds[:, skipped:].copy()
                n_sure, n_unsure = products.select_pairs(dots, *bounds, row, column + skipped, upper_only, found)
                yield found[:n_sure]
                for start in range(len(found) - n_unsure, len(found), 1 << 16):
                    yield self._recheck(queries.points, found[start : start + (1 << 16)])

    def _recheck(self, queries: Any, pairs: Rows) -> Rows:
        if not self.is_sparse:
            return pairs[: products.keep_near(queries, self.own.points, self.ball, pairs)]
        differences = queries[pairs[:, 0]] - self.own.points[pairs[:, 1]]
        differences.sort_indices()
        return pairs[
            : products.keep_near_sparse(differences.data, differences.indptr.astype(np.int64), self.ball, pairs)
        ]
