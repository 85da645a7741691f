"""What a tree and matrix products would each take, in nanoseconds.

Both are tried on a sample, with the kernels that would do the real work. Their work is counted and not timed, so the
same data always takes the same route. tuning.py has the time of each unit of work.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from .._base.thread_limits import call_with_blas_threads, count_openmp_threads
from .._base.threads import ThreadPool
from .._base.types import Array, Floats, Rows
from .._core.products import keep_near
from .._geometry.ball import Ball
from . import tuning
from .kdtree import LEAF, Work
from .products import LARGEST_SQUARE, ProductFinder

SPREAD = np.arange(1, 1025) * (math.sqrt(5) - 1) / 2 % 1  # any first few of these lie evenly between 0 and 1
SPREAD_PAIRS = np.column_stack([SPREAD[:12], SPREAD[12:24] * 7 % 1])

Searches = Callable[[Rows, int, int], Work]  # a tree kernel that searches from rows[start:stop]


def spread_over(rows: Array, size: int, skip: int = 0) -> Array:
    return rows.take((SPREAD[skip : skip + size] * len(rows)).astype(np.intp))


def time_to_build(n_points: int, dim: int, pool: ThreadPool) -> float:
    levels = math.log2(1 + n_points / LEAF)
    return tuning.TREE_CALL + n_points * (tuning.BUILD_LEVEL * levels + tuning.BUILD_COLUMN * dim) / pool.n_threads


def time_of(work: Work, dim: int, pool: ThreadPool) -> float:
    boxes, leaves, points = work
    box, leaf = tuning.BOX + tuning.BOX_COLUMN * dim, tuning.LEAF + tuning.LEAF_COLUMN * dim
    return (boxes * box + leaves * leaf + points * tuning.POINT) / pool.n_threads


def try_searches(searches: Searches, rows: Rows, dim: int, rival: float, pool: ThreadPool) -> tuple[float, Rows]:
    """The time to search from all the rows, judged by a sample, and the rows of that sample.

    A few costly searches can outweigh all the rest, so the sample is as large as a small share of the `rival` route's
    time pays for.
    """
    size = min(len(rows), max(tuning.LEAST_TRIED, min(len(rows) // tuning.ROWS_A_TRIED, tuning.MOST_TRIED)))
    sample, spent = spread_over(rows, size), 0.0
    for start, stop in pairwise([0, *(end for end in tuning.TRIAL_STOPS if end < size), size]):
        spent += time_of(searches(sample, start, stop), dim, pool)
        if spent * pool.n_threads > tuning.TRIAL_SHARE * rival:
            break
    return spent * len(rows) / stop, sample[:stop]


def are_many_near(points: Floats, ball: Ball) -> bool:
    """Whether so many pairs are near that a tree, which stops early, is faster. For points too few for a trial."""
    pairs = (SPREAD_PAIRS * len(points)).astype(np.uint32)
    return keep_near(points, points, ball, pairs) > tuning.MANY_NEAR * len(pairs)


class ProductPlan:
    """Matrix products with points[rows]: which axes to project on, if any, and how long they would take.

    Nothing is sampled until a question cannot be answered without.
    """

    def __init__(self, points: Floats, rows: Rows, ball: Ball, pool: ThreadPool) -> None:
        self.points, self.rows, self.ball = points, rows, ball
        self.n_threads, self.n_pairs = count_openmp_threads(pool.n_jobs), len(rows) ** 2 / 2
        self.n_paired = max(tuning.LEAST_PAIRED, min(len(rows) // tuning.ROWS_A_PAIRED, tuning.MOST_PAIRED))
        analysis = tuning.AXES_CALL + tuning.AXES_VALUE * ball.dim * self._most_axes()
        is_long = self.n_pairs * self._time_to_multiply(ball.dim) > analysis / tuning.AXES_SHARE
        self.may_project = is_long and self._most_axes() >= 2 * tuning.AXES[0]
        self._planned: tuple[Floats | None, float] | None = None  # the axes, and the time of one own pair
        self._finder: ProductFinder | None = None

    def least_time(self, n_pairs: float) -> float:
        """If no pair were near."""
        return self._time(n_pairs, self._time_to_multiply(tuning.AXES[0] if self.may_project else self.ball.dim))

    def time(self, n_pairs: float, queries: Floats | None = None) -> float:
        """For so many pairs among the points, or between them and rows that are like `queries`."""
        axes, pair_time = self._plan()
        return self._time(n_pairs, pair_time if queries is None else self._time_a_pair(axes, queries))

    def beats(self, tree_time: float, n_pairs: float, queries: Floats | None = None) -> bool:
        return tree_time > tuning.CLOSE_ENOUGH * self.least_time(n_pairs) and tree_time > self.time(n_pairs, queries)

    def finder(self, are_all_rows: bool = False) -> ProductFinder:
        """`are_all_rows` says that `rows` are all the rows in their order, so that the points need no copy."""
        if self._finder is None:
            self._finder = self.finder_of(self.points if are_all_rows else self.points.take(self.rows, axis=0))
        return self._finder

    def finder_of(self, points: Floats) -> ProductFinder:
        """For some of the points."""
        return ProductFinder(points, self.ball, self._plan()[0] if self.may_project else None)

    def _time(self, n_pairs: float, pair_time: float) -> float:
        n_values = 0 if self._finder else len(self.rows) * self.ball.dim
        return tuning.PRODUCTS_CALL + tuning.SCALE_VALUE * n_values + n_pairs * pair_time

    def _time_to_multiply(self, n_columns: int) -> float:
        return tuning.PRODUCT + tuning.PRODUCT_COLUMN * n_columns / self.n_threads

    def _most_axes(self) -> int:
        return min(tuning.AXES[-1], self.ball.dim // 2)

    def _sample(self, size: int, skip: int = 0) -> Floats:
        return self.points.take(spread_over(self.rows, size, skip), axis=0)

    def _plan(self) -> tuple[Floats | None, float]:
        """Fewer axes make the products shorter, and leave more pairs to the exact test."""
        if self._planned is None:
            size = self.n_paired
            queries = self._sample(size, size)
            best: tuple[Floats | None, float] = None, self._time_a_pair(None, queries)
            if self.may_project:  # by other rows than those that judge them
                axes = find_leading_axes(self._sample(tuning.AXES_ROWS, 2 * size), self._most_axes(), self.ball.eps)
                for count in tuning.AXES:
                    if count > axes.shape[1] or self._time_to_multiply(count) > best[1]:
                        break
                    leading = np.ascontiguousarray(axes[:, :count])
                    pair_time = self._time_a_pair(leading, queries)
                    if pair_time < best[1]:
                        best = leading, pair_time
            self._planned = best
        return self._planned

    def _time_a_pair(self, axes: Floats | None, queries: Floats) -> float:
        own, dim = self._sample(self.n_paired), self.ball.dim
        n_near, n_unsure = ProductFinder(np.concatenate([own, queries]), self.ball, axes).count_selected(len(own))
        selected = (n_near + n_unsure) * tuning.NEAR_PAIR + n_unsure * tuning.RECHECK_COLUMN * dim
        if axes is None:
            return self._time_to_multiply(dim) + selected / (len(own) * len(queries))
        projecting = 2 * tuning.PRODUCT_COLUMN * axes.size * len(self.rows) / self.n_threads / self.n_pairs
        return self._time_to_multiply(axes.shape[1]) + projecting + selected / (len(own) * len(queries))


def find_leading_axes(sample: Floats, count: int, eps: float) -> Floats:
    """Orthonormal columns close to the sample's first principal components, by one step of subspace iteration.

    Any orthonormal columns give the right labels; better ones only rule out more pairs.
    """

    def find() -> Floats:
        centred = (sample - np.median(sample[:32], axis=0)) / eps
        centred[~(np.einsum("ij,ij->i", centred, centred) < LARGEST_SQUARE)] = 0
        centred -= centred.mean(axis=0)
        basis = np.linalg.qr(centred.T @ (centred @ centred[:count].T))[0]
        projected = centred @ basis
        return basis @ np.linalg.eigh(projected.T @ projected)[1][:, ::-1]

    return call_with_blas_threads(find, 1)
