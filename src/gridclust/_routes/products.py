"""Euclidean neighbours from blocked matrix products, for sparse rows and for points that a tree cannot tell apart."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._base.thread_limits import count_openmp_threads, multiply
from .._base.threads import ThreadPool
from .._base.types import Array, Floats, Rows
from .._core import products
from .._geometry.ball import Ball
from . import tuning

LARGEST_SQUARE = 1e30  # of a rough row's length: products of longer ones could overflow float32


class Scaled(NamedTuple):
    points: Any  # as given, for the exact test
    rough: Any  # float32, centred, in units of eps
    bounds: Array  # see products.select_pairs


class ProductFinder:
    """|a - b|² = |a|² + |b|² - 2 a·b, in float32. Pairs within its error bound of eps get the exact test.

    With `axes`, which are orthonormal columns, the products are those of the points' projections on them. These are
    shorter, and no further apart than the points. So they can only rule pairs out, and all others get the exact test.
    """

    def __init__(self, points: Any, ball: Ball, axes: Floats | None = None) -> None:
        self.points, self.ball, self.axes = points, ball, axes
        self.is_sparse, sample = sparse.issparse(points), points[:: 1 + points.shape[0] // 16]
        if self.is_sparse:  # only columns that are mostly filled can be centred at little cost
            self.filled = np.flatnonzero(np.bincount(sample.indices) > sample.shape[0] // 2)
            sample = sample[:, self.filled].toarray()
        self.centre = np.sort(sample, axis=0)[len(sample) // 2]
        self._own: Scaled | None = None

    def own_pairs(self, pool: ThreadPool, first: int = 0) -> Iterator[Rows]:
        """Each pair once, but for those whose ends both come before `first`."""
        return self._pairs(None, pool, first)

    def pairs_with(self, queries: Any, pool: ThreadPool) -> Iterator[Rows]:
        return self._pairs(queries, pool, 0)

    def count_selected(self, cut: int) -> tuple[int, int]:
        """Of the pairs of a point before `cut` and one after, how many are shown to be near, and how many are unsure.

        The points are few, and dense.
        """
        _, rough, bounds = self._scale(self.points, 1)
        dots = np.empty((cut, len(rough) - cut), np.float32)
        multiply(rough[:cut], rough[cut:].T, dots, 1)
        found = np.empty((dots.size, 2), np.uint32)
        return products.select_pairs(dots, bounds[:, :cut].copy(), bounds[:, cut:].copy(), 0, 0, False, found)

    def _scale(self, points: Any, n_threads: int) -> Scaled:
        """Rounding to float32 and a sum of n terms move |a - b|² by less than (n + 8) 2⁻²² (|a|² + |b|² + 2).

        With axes the lengths in that bound are those before the projection, so that it covers the projection's own
        rounding too, which is in float64.
        """
        with np.errstate(all="ignore"):
            if self.is_sparse:
                rough = points - self._sparse_centre(points.shape) if len(self.centre) else points.copy()
                rough.data, n_terms = (rough.data / self.ball.eps).astype(np.float32), np.diff(rough.indptr)
                owners = np.repeat(np.arange(len(n_terms)), n_terms)
                squares = whole_squares = np.bincount(owners, np.square(rough.data, dtype=np.float64), len(n_terms))
            else:
                rough, whole_squares = self._scale_dense(points, n_threads)
                squares, n_terms = np.einsum("ij,ij->i", rough, rough).astype(np.float64), rough.shape[1]
                whole_squares = squares if whole_squares is None else whole_squares
            error = (n_terms + 8) * 2.0**-22 * (whole_squares + 1)
            bounds = ((squares - 0.5 + np.array([[-1], [1]]) * error) / 2).astype(np.float32)
        if self.axes is not None:
            bounds[1] = np.inf
        too_large = ~(whole_squares < LARGEST_SQUARE) | (not self.ball.is_round)
        if too_large.any():  # all their pairs get the exact test
            bounds[:, too_large] = [[-np.inf], [np.inf]]
            if self.is_sparse:
                rough.data[too_large[owners]] = 0
            else:
                rough[too_large] = 0
        return Scaled(points, rough, bounds)

    def _scale_dense(self, points: Floats, n_threads: int) -> tuple[Array, Any]:
        """The rough rows and, if they are projections, the squared lengths that they had before."""
        if self.axes is None:
            rough = np.empty(points.shape, np.float32)
            products.scale_rows(points, self.centre, self.ball.eps, rough)
            return rough, None
        rough, whole_squares = np.empty((len(points), self.axes.shape[1]), np.float32), np.empty(len(points))
        space = np.empty_like(points[: tuning.BLOCK_ROWS])
        for start in range(0, len(points), len(space)):
            block, scaled = slice(start, start + len(space)), space[: len(points) - start]
            products.scale_rows(points[block], self.centre, self.ball.eps, scaled)
            whole_squares[block] = np.einsum("ij,ij->i", scaled, scaled)
            multiply(scaled, self.axes, rough[block], n_threads)
        return rough, whole_squares

    def _sparse_centre(self, shape: tuple[int, int]) -> Any:
        values, columns = np.tile(self.centre, shape[0]), np.tile(self.filled, shape[0])
        return sparse.csr_matrix((values, columns, np.arange(shape[0] + 1) * len(self.filled)), shape)

    def _pairs(self, new_points: Any, pool: ThreadPool, first_column: int) -> Iterator[Rows]:
        """A block has queries for rows and own points for columns. Without new points, the queries are the own ones."""
        n_threads, upper_only = count_openmp_threads(pool.n_jobs), new_points is None
        own = self._own = self._own or self._scale(self.points, n_threads)
        queries = own if upper_only else self._scale(new_points, n_threads)
        n_rows, n_columns = queries.rough.shape[0], own.rough.shape[0]
        height, width = tuning.BLOCK_ROWS, tuning.BLOCK_COLUMNS
        if n_rows <= tuning.FEW_BLOCKS * height:
            height //= 4
        thin = min(height, tuning.DIAGONAL_ROWS if n_rows > width else tuning.DIAGONAL_ROWS // 2)
        found = np.empty((min(height, n_rows) * min(width, n_columns), 2), np.uint32)
        space = np.empty(len(found), np.float32)
        for column in pool.each(range(first_column, n_columns, width), "measuring"):
            right = own.rough[column : column + width].T
            right = right.tocsr() if self.is_sparse else right
            column_bounds = own.bounds[:, column : column + width].copy()
            if upper_only:  # half of each square on the diagonal is wasted, so blocks are thin there
                stop = min(n_rows, column + width)
                edges = [*range(0, column, height), *range(column, stop, height if self.is_sparse else thin), stop]
            else:
                edges = [*range(0, n_rows, height), n_rows]
            for row, end in pairwise(edges):
                left = queries.rough[row:end]
                skipped = max(0, row - column) if upper_only and not self.is_sparse else 0  # left of the diagonal
                dots = space[: left.shape[0] * (right.shape[1] - skipped)].reshape(left.shape[0], -1)
                if self.is_sparse:
                    (left @ right).toarray(out=dots)
                else:
                    multiply(left, right[:, skipped:], dots, n_threads)
                bounds = queries.bounds[:, row:end].copy(), column_bounds[:, skipped:].copy()
                n_sure, n_unsure = products.select_pairs(dots, *bounds, row, column + skipped, upper_only, found)
                if n_sure:
                    yield found[:n_sure]
                for start in range(len(found) - n_unsure, len(found), tuning.RECHECKED_PAIRS):
                    yield self._recheck(queries.points, found[start : start + tuning.RECHECKED_PAIRS])

    def _recheck(self, queries: Any, pairs: Rows) -> Rows:
        if not self.is_sparse:
            return pairs[: products.keep_near(queries, self.points, self.ball, pairs)]
        differences = queries[pairs[:, 0]] - self.points[pairs[:, 1]]
        differences.sort_indices()
        starts = differences.indptr.astype(np.int64)
        return pairs[: products.keep_near_sparse(differences.data, starts, self.ball, pairs)]
