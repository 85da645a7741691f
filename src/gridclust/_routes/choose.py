"""The choice of route: for a fit, for the index of `predict`, and for the distances to the k-th nearest point.

up to 3 columns ---------> the grid; a few rows, and what it cannot hold, go on below
any others: merge equal rows, then
    sparse --------------> matrix products
    not Euclidean -------> the k-d tree
    periodic ------------> the k-d tree
    dense and Euclidean -> whichever of the two a trial shows to be faster (costs.py)

A time is one more axis of the grid. The tree takes times and groups as columns, and products take them in windows.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from .._base.threads import ThreadPool
from .._base.types import NOISE, Array, Floats, Marks
from .._geometry.ball import EUCLIDEAN, Ball
from .._geometry.box import opened_where_possible
from .._inputs.tables import Bounds, find_bounds
from .._stages.density import Density
from .._stages.numbering import merge_apart
from .._stages.pairs import cluster_streamed
from .._stages.scope import NO_SCOPE, Scope
from . import costs, nearest, tuning
from .costs import ProductPlan
from .duplicates import cluster_merged, find_kth_merged, merge_cores
from .grid import tuning as grid_tuning
from .grid.index import index_on_grid
from .grid.route import cluster_on_grid
from .kdtree import Tree, build_tree
from .products import ProductFinder
from .tree import RangeSearch, TreeIndex, cluster_in_tree, time_to_cluster
from .widening import Widening
from .windows import PairIndex, WindowFinder


class Index(Protocol):
    def mark(self, points: Any, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        """Mark new points as border or noise."""


def cluster_points(
    points: Any,
    ball: Ball,
    density: Density,
    pool: ThreadPool,
    bounds: Bounds | None = None,
    grids: int = tuning.MOST_GRIDS,
    scope: Scope = NO_SCOPE,
) -> Marks:
    """Mark finite float64 points: a C-ordered array of two or more columns, or a CSR matrix with a Euclidean ball."""
    if ball.periods is not None:
        bounds = bounds or find_bounds(points, pool)
        ball = opened_where_possible(ball, bounds)
    on_grid = grids and _suits_grid(points, ball, scope) and len(points) >= grid_tuning.LEAST_ROWS
    if on_grid and (found := cluster_on_grid(points, bounds, ball, density, pool, scope)):
        marks, strays = found
        if len(strays) == 0:
            return marks
        points, density, scope = points.take(strays, axis=0), density.take(strays), scope.take(strays)
        return merge_apart(marks, strays, cluster_points(points, ball, density, pool, None, grids - 1, scope), pool)
    return cluster_merged(points, density, scope, partial(_cluster_off_grid, ball=ball, pool=pool))


def index_cores(
    cores: Any, numbers: Marks, ball: Ball, pool: ThreadPool, grids: int = tuning.MOST_GRIDS, scope: Scope = NO_SCOPE
) -> list[Index]:
    """Indexes that hold the core points between them."""
    if cores.shape[0] == 0:
        return []
    on_grid = grids and _suits_grid(cores, ball, scope)
    if on_grid and (found := index_on_grid(cores, numbers, ball, pool, scope)):
        index, strays = found
        cores, numbers, scope = cores.take(strays, axis=0), numbers.take(strays), scope.take(strays)
        return [index, *index_cores(cores, numbers, ball, pool, grids - 1, scope)]
    return [_index_off_grid(*merge_cores(cores, numbers, scope), ball, pool)]


def mark_by(indexes: list[Index], points: Any, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
    """Each new point takes the lowest mark that any index gives it."""
    marks = indexes[0].mark(points, pool, scope) if indexes else np.full(points.shape[0], NOISE)
    for index in indexes[1:]:
        np.minimum(marks, index.mark(points, pool, scope), out=marks)
    return marks


def find_kth_distances(points: Any, asked: Array, k: int, norm: int, pool: ThreadPool) -> Floats:
    """The reduced distance from each of points[asked] to its k-th nearest point, itself included."""
    return find_kth_merged(points, asked, k, partial(_find_kth, k=k, norm=norm, pool=pool))


def _suits_grid(points: Any, ball: Ball, scope: Scope) -> bool:
    n_axes = ball.dim if scope.times is None else ball.n_filled_dims + 1
    return n_axes <= 3 and ball.is_round and isinstance(points, np.ndarray)


def _cluster_off_grid(points: Any, density: Density, scope: Scope, ball: Ball, pool: ThreadPool) -> Marks:
    if not scope.is_empty:
        return _cluster_in_scope(points, density, scope, ball, pool)
    if ball.periods is not None:
        return cluster_in_tree(points, build_tree(points, pool), ball, density, pool)
    n_rows = points.shape[0]
    if not _needs_trial(points, ball.norm):
        if _suits_tree(points, ball.norm) or (not sparse.issparse(points) and costs.are_many_near(points, ball)):
            return cluster_in_tree(points, build_tree(points, pool), ball, density, pool)
        return cluster_streamed(ProductFinder(points, ball), n_rows, density, pool)
    plan = ProductPlan(points, np.arange(n_rows, dtype=np.uint32), ball, pool)

    def time_in(tree: Tree) -> float:
        return time_to_cluster(RangeSearch.of(tree, ball), density, plan.least_time(plan.n_pairs), pool)

    if tree := _tree_if_faster(points, time_in, partial(plan.beats, n_pairs=plan.n_pairs), pool):
        return cluster_in_tree(points, tree, ball, density, pool, may_hand_over=True)
    return cluster_streamed(plan.finder(are_all_rows=True), n_rows, density, pool)


def _cluster_in_scope(points: Any, density: Density, scope: Scope, ball: Ball, pool: ThreadPool) -> Marks:
    n_rows, widening = points.shape[0], Widening.of(ball, scope)
    is_chosen = ball.periods is not None or not _needs_trial(points, ball.norm)
    if is_chosen and ball.periods is None and not _suits_tree(points, ball.norm):
        return cluster_streamed(WindowFinder(points, scope, partial(ProductFinder, ball=ball)), n_rows, density, pool)
    wide = widening.apply(points, scope, pool)
    if is_chosen:
        return cluster_in_tree(wide, build_tree(wide, pool), widening.ball, density, pool)
    plan = ProductPlan(points, np.arange(n_rows, dtype=np.uint32), ball, pool)
    finder = WindowFinder(points, scope, plan.finder_of)
    n_pairs = finder.count_pairs()

    def time_in(tree: Tree) -> float:
        return time_to_cluster(RangeSearch.of(tree, widening.ball), density, plan.least_time(n_pairs), pool)

    if tree := _tree_if_faster(wide, time_in, partial(plan.beats, n_pairs=n_pairs), pool):
        return cluster_in_tree(wide, tree, widening.ball, density, pool)
    del wide
    return cluster_streamed(finder, n_rows, density, pool)


def _index_off_grid(cores: Any, numbers: Marks, scope: Scope, ball: Ball, pool: ThreadPool) -> Index:
    if ball.periods is not None or (not scope.is_empty and _suits_tree(cores, ball.norm)):
        return TreeIndex.of(cores, numbers, ball, pool, scope)
    if not scope.is_empty:
        return PairIndex(WindowFinder(cores, scope, partial(ProductFinder, ball=ball)), numbers)
    if _needs_trial(cores, ball.norm):  # which has to wait for the queries
        tree = build_tree(cores, pool)
        return TreeIndex(RangeSearch.of(tree, ball), numbers.take(tree.rows), ProductPlan(cores, tree.rows, ball, pool))
    if _suits_tree(cores, ball.norm):
        return TreeIndex.of(cores, numbers, ball, pool)
    return PairIndex(ProductFinder(cores, ball), numbers)


def _find_kth(points: Any, asked: Array, k: int, norm: int, pool: ThreadPool) -> Floats:
    if _needs_trial(points, norm):
        rival = nearest.time_by_products(points, len(asked), k)
        time_in = partial(nearest.time_in_tree, asked=asked, k=k, rival=rival, pool=pool)
        tree = _tree_if_faster(points, time_in, lambda time: rival < time, pool)
    else:
        tree = None if sparse.issparse(points) else build_tree(points, pool)
    if tree:
        return nearest.find_in_tree(tree, asked, k, norm, pool)
    return nearest.find_by_products(points, asked, k, pool)


def _needs_trial(points: Any, norm: int) -> bool:
    """Whether both routes can serve, and the choice matters enough to pay for a trial."""
    if sparse.issparse(points) or norm != EUCLIDEAN:
        return False
    if points.shape[1] <= tuning.TREE_WITHOUT_TRIAL:
        return points.shape[1] > tuning.ALWAYS_TREE and len(points) > tuning.TREE_ROWS_WITHOUT_TRIAL
    return len(points) >= tuning.LEAST_ROWS_TO_TRY


def _suits_tree(points: Any, norm: int) -> bool:
    """The choice where there is no trial."""
    return not sparse.issparse(points) and (norm != EUCLIDEAN or points.shape[1] <= tuning.TREE_WITHOUT_TRIAL)


def _tree_if_faster(
    points: Floats, time_in: Callable[[Tree], float], products_beat: Callable[[float], bool], pool: ThreadPool
) -> Tree | None:
    """A tree of the points, unless matrix products would beat the time of its searches, or even that of building it."""
    n_rows, dim = points.shape
    if dim > tuning.TREE_WITHOUT_TRIAL and products_beat(tuning.LEAST_BUILDS * costs.time_to_build(n_rows, dim, pool)):
        return None
    tree = build_tree(points, pool)
    return None if products_beat(time_in(tree)) else tree
