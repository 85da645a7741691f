"""Core distances, and the minimal spanning tree under mutual reachability.

Two points are as far apart as the largest of their distance and their two core distances. All distances here are
reduced: the sum of squares for EUCLIDEAN, and of p-th powers for MINKOWSKI. A pair's sum is always taken in the order
of the columns, so it is the same number wherever it is used. One that overflows is infinite.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from .._base.memory import empty_on_large_pages
from .._base.threads import ThreadPool
from .._base.types import Floats, Rows
from .._core.spanning import in_tree, reachable
from .._core.tree.nearest import find_kth, find_kth_of_new
from .._geometry.ball import EUCLIDEAN, Ball
from . import tuning
from .kdtree import LEAF, Tree, build_tree
from .nearest import batches, prepare_space, time_in_tree
from .spanning_forest import SpanningTree, complete_forest, empty_cores, forest_without_edges, in_leaves
from .spanning_matrix import multiply_all, span_by_matrix, time_by_matrix


def span(points: Floats, ball: Ball, min_samples: int, pool: ThreadPool, core: Floats | None = None) -> SpanningTree:
    """Only the ball's norm and p matter. There are at least `min_samples` points.

    A given `core`, by row, stands for the core distances, as HDBSCAN's alpha needs. Equal points have equal ones.
    """
    tree = build_tree(points, pool)
    if _is_matrix_faster(points, tree, ball, min_samples, pool) and (products := multiply_all(points, pool)):
        return span_by_matrix(products, min_samples, pool, core)
    return _span_in_tree(tree, ball, min_samples, pool, core)


def _is_matrix_faster(points: Floats, tree: Tree, ball: Ball, min_samples: int, pool: ThreadPool) -> bool:
    if ball.norm != EUCLIDEAN or points.shape[1] < tuning.LEAST_MATRIX_COLUMNS:
        return False
    if not tuning.LEAST_MATRIX_POINTS <= len(points) <= tuning.MOST_MATRIX_POINTS:
        return False
    rival = time_by_matrix(points, pool)
    return rival < tuning.TREE_PASSES * time_in_tree(tree, tree.rows, min_samples, rival, pool)


class CoreTree(NamedTuple):
    """Points in a tree, with their core distances."""

    tree: Tree
    core: Floats  # by place, filled up to whole leaves

    @classmethod
    def of(cls, points: Floats, core_by_row: Floats, pool: ThreadPool) -> CoreTree:
        tree, core = build_tree(points, pool), empty_cores(len(points))
        core[: len(points)] = core_by_row.take(tree.rows)
        return cls(tree, core)


def find_reachable(
    fitted: CoreTree, queries: Floats, ball: Ball, min_samples: int, pool: ThreadPool
) -> tuple[Floats, Rows, Floats, Floats]:
    """For each query: its core distance among the fitted points, the row that is nearest by mutual reachability, that
    reachability, and the plain distance.

    Ties go to the lesser distance, then the lesser core distance, then the lesser coordinates.
    """
    (tree, core), n_queries = fitted, len(queries)
    own_cores, reaches, distances = (empty_on_large_pages(n_queries, np.float64) for _ in range(3))
    matches = empty_on_large_pages(n_queries, np.uint32)
    # Queries that are near each other walk through the same nodes.
    rows = build_tree(queries, pool).rows if n_queries > LEAF else np.arange(n_queries, dtype=np.uint32)
    space = prepare_space(tree, ball.norm, ball.p, n_queries, pool)

    def search(start: int, stop: int) -> None:
        asked = rows[start:stop].astype(np.intp)
        points, floats, found = queries.take(asked, axis=0), np.empty((3, len(asked))), np.empty(len(asked), np.uint32)
        find_kth_of_new(space, min_samples, points, floats[0])
        reachable.find_matches(space, core, points, floats[0], found, floats[1], floats[2])
        own_cores[asked], reaches[asked], distances[asked] = floats
        matches[asked] = found

    pool.map(search, batches(tree, n_queries, pool), "predicting")
    return own_cores, matches, reaches, distances


def _span_in_tree(tree: Tree, ball: Ball, min_samples: int, pool: ThreadPool, given: Floats | None) -> SpanningTree:
    n_points, n_slots = len(tree.rows), len(tree.boxes)
    space, core = prepare_space(tree, ball.norm, ball.p, n_points, pool), empty_cores(n_points)
    if given is None:
        kernel = partial(find_kth, space, min_samples, core, None)
        pool.map(kernel, batches(tree, n_points, pool), "core distances")
    else:
        core[:n_points] = given.take(tree.rows)

    forest, leaves = forest_without_edges(tree.rows, core, pool), in_leaves(batches(tree, n_points, pool))
    n_edges = sum(pool.map(partial(in_tree.link_in_leaves, space, forest), leaves, "linking"))
    nodes = np.empty(n_slots, np.uint32), np.empty((n_slots, 2))

    def search(resting: int) -> None:
        forest.over_leaves(in_tree.describe_leaves, pool, *nodes)
        in_tree.describe_nodes(*nodes)
        # Leaves that hold several components go first. Their edges are light, and spare most other leaves a search.
        chunks = [(mixed, *chunk) for mixed in (True, False) for chunk in leaves]
        pool.map(partial(in_tree.find_edges, space, *nodes, forest, resting), chunks, "spanning")

    return complete_forest(forest, n_edges, search, pool)
