"""The spanning tree of some thousands of points in many columns, where a k-d tree would measure every pair each round.

All dot products are taken once and kept, at 4 bytes a pair.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from .._base.thread_limits import count_openmp_threads, multiply
from .._base.threads import ThreadPool
from .._base.types import Array, Floats
from .._core.products import scale_rows
from .._core.spanning import in_matrix
from . import tuning
from .spanning_forest import SpanningTree

LEAST_WIDTH, MOST_WIDTH = 1e-100, 1e100  # of the points, so that no square that matters leaves the range of floats
UNDERFLOW = 1e-30  # more than a float32 product of scaled rows can lose by it


class Products(NamedTuple):
    """The squared distance of i and j is from low[i] + low[j] to high[i] + high[j], less factor * dots[i, j]."""

    points: Floats
    dots: Array
    low: Floats
    high: Floats
    factor: float


def time_by_matrix(points: Floats, pool: ThreadPool) -> float:
    """In nanoseconds, as in costs.py."""
    n_points, dim = points.shape
    multiplying = tuning.PRODUCT_COLUMN * dim / 2 / count_openmp_threads(pool.n_jobs)
    return n_points**2 * (tuning.MATRIX_PAIR + multiplying) + n_points * dim * tuning.MATRIX_VALUE


def multiply_all(points: Floats, pool: ThreadPool) -> Products | None:
    """None if the points are too close together or too far apart. The error bound is that of products.py."""
    (n_points, dim), centre = points.shape, np.median(points[:: 1 + len(points) // 64], axis=0)
    with np.errstate(all="ignore"):
        width = float(np.maximum(points.max(axis=0) - centre, centre - points.min(axis=0)).max())
    if not LEAST_WIDTH < width < MOST_WIDTH:
        return None
    rough, dots = np.empty(points.shape, np.float32), np.empty((n_points, n_points), np.float32)
    scale_rows(points, centre, width, rough)
    for start in pool.each(range(0, n_points, tuning.MATRIX_ROWS), "measuring"):
        stop = start + tuning.MATRIX_ROWS
        multiply(rough[start:stop], rough[start:].T, dots[start:stop, start:], count_openmp_threads(pool.n_jobs))
        dots[stop:, start:stop] = dots[start:stop, stop:].T
    squares = np.einsum("ij,ij->i", rough, rough, dtype=np.float64)
    error = (dim + 8) * 2.0**-22 * squares + UNDERFLOW
    return Products(points, dots, (squares - error) * width**2, (squares + error) * width**2, 2 * width**2)


def span_by_matrix(products: Products, min_samples: int, pool: ThreadPool, core: Floats | None) -> SpanningTree:
    n_points = len(products.points)
    if core is None:
        core = np.empty(n_points)
        kernel = partial(in_matrix.find_kth, products, min_samples, core)
        pool.map(kernel, pool.ranges(n_points, tuning.MATRIX_STEPS), "core distances")
    outside, nearest = np.arange(n_points, dtype=np.uint32), np.full(n_points, n_points - 1, np.uint32)
    weight = np.full(n_points, np.inf)
    for start in pool.each(range(0, n_points - 1, tuning.MATRIX_STEPS), "spanning"):
        stop = min(start + tuning.MATRIX_STEPS, n_points - 1)
        in_matrix.add_points(products, core, outside, nearest, weight, start, stop)
    return SpanningTree(core, np.arange(n_points - 1, dtype=np.uint32), nearest[:-1], weight[:-1])
