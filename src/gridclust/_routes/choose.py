"""The choice of route for points and a ball: grid, tree or matrix products."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np
from scipy import sparse

from .._base.threads import ThreadPool
from .._base.types import NOISE, Floats, Marks
from .._core.tree.searching import share_measured
from .._geometry.ball import EUCLIDEAN, Ball
from .._inputs.tables import Bounds, find_bounds
from .._stages.density import Density
from .._stages.numbering import merge_apart
from .._stages.pairs import PairIndex, cluster_streamed
from . import tuning
from .grid.index import index_on_grid
from .grid.route import cluster_on_grid
from .kdtree import Tree, build_tree
from .products import ProductFinder
from .tree import RangeSearch, TreeIndex, cluster_in_tree


class Index(Protocol):
    def mark(self, points: Any, pool: ThreadPool) -> Marks:
        """Mark new points as border or noise."""


def cluster_points(
    points: Any,
    ball: Ball,
    density: Density,
    pool: ThreadPool,
    bounds: Bounds | None = None,
    grids: int = tuning.MOST_GRIDS,
) -> Marks:
    """Mark finite float64 points: a C-ordered array of two or more columns, or a CSR matrix with a Euclidean ball."""
    on_grid = grids and _suits_grid(points, ball)
    if on_grid and (found := cluster_on_grid(points, bounds or find_bounds(points, pool), ball, density, pool)):
        marks, strays = found
        if len(strays) == 0:
            return marks
        stray_marks = cluster_points(points.take(strays, axis=0), ball, density.take(strays), pool, None, grids - 1)
        return merge_apart(marks, strays, stray_marks, pool)
    if tree := _tree_if_it_prunes(points, ball, pool):
        return cluster_in_tree(points, tree, ball, density, pool)
    return cluster_streamed(ProductFinder(points, ball), points.shape[0], density, pool)


def index_cores(
    cores: Any, numbers: Marks, ball: Ball, pool: ThreadPool, grids: int = tuning.MOST_GRIDS
) -> list[Index]:
    """Indexes that hold the core points between them."""
    if cores.shape[0] == 0:
        return []
    on_grid = grids and _suits_grid(cores, ball)
    if on_grid and (found := index_on_grid(cores, numbers, find_bounds(cores, pool), ball, pool)):
        index, strays = found
        return [index, *index_cores(cores.take(strays, axis=0), numbers.take(strays), ball, pool, grids - 1)]
    if tree := _tree_if_it_prunes(cores, ball, pool):
        return [TreeIndex(RangeSearch.of(tree, ball), numbers.take(tree.rows))]
    return [PairIndex(ProductFinder(cores, ball), numbers)]


def mark_by(indexes: list[Index], points: Any, pool: ThreadPool) -> Marks:
    """Each new point takes the lowest mark that any index gives it."""
    marks = indexes[0].mark(points, pool) if indexes else np.full(points.shape[0], NOISE)
    for index in indexes[1:]:
        np.minimum(marks, index.mark(points, pool), out=marks)
    return marks


def _suits_grid(points: Any, ball: Ball) -> bool:
    return ball.dim <= 3 and ball.is_round and isinstance(points, np.ndarray)


def _tree_if_it_prunes(points: Floats, ball: Ball, pool: ThreadPool) -> Tree | None:
    """A tree of the points, unless matrix products would be faster."""
    has_choice = ball.norm == EUCLIDEAN and ball.dim > tuning.ALWAYS_TREE
    if sparse.issparse(points) or (has_choice and len(points) < 2000):
        return None
    tree = build_tree(points, pool)
    if has_choice:
        share = share_measured(RangeSearch.of(tree, ball), np.ascontiguousarray(points[:: len(points) // 24]))
        if share * 0.2 * (ball.dim + 4) > 0.012 * ball.dim + 0.2:  # nanoseconds a pair, either way
            return None
    return tree
