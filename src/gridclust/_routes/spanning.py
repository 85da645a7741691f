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
from .._geometry.ball import Ball
from . import tuning
from .kdtree import LEAF, Tree, build_tree
from .spanning_forest import Forest, grow_forest


class SpanningTree(NamedTuple):
    """The edges come in any order. Where several trees are minimal, which one it is may depend on the threads."""

    core: Floats  # by row
    first: Rows  # the two rows of each edge
    second: Rows
    weight: Floats


def span(points: Floats, ball: Ball, min_samples: int, pool: ThreadPool, core: Floats | None = None) -> SpanningTree:
    """Only the ball's norm and p matter. There are at least `min_samples` points.

    A given `core`, by row, stands for the core distances, as HDBSCAN's alpha needs. Equal points have equal ones.
    """
    return _span_in_tree(build_tree(points, pool), ball, min_samples, pool, core)


def find_reachable(
    tree: Tree, core: Floats, queries: Floats, ball: Ball, min_samples: int, pool: ThreadPool
) -> tuple[Floats, Rows, Floats, Floats]:
    """For each query: its core distance among the tree's points, the row that is nearest by mutual reachability, that
    reachability, and the plain distance. `core` is by row.

    Ties go to the lesser distance, then the lesser core distance, then the lesser coordinates.
    """
    n_queries = len(queries)
    own_cores, reaches, distances = np.empty(n_queries), np.empty(n_queries), np.empty(n_queries)
    matches = np.empty(n_queries, np.uint32)
    # Queries that are near each other walk through the same nodes.
    rows = build_tree(queries, pool).rows if n_queries > LEAF else np.arange(n_queries, dtype=np.uint32)

    def search(start: int, stop: int) -> None:
        find_kth_of_new(tree, ball.norm, ball.p, min_samples, queries, rows, own_cores, start, stop)
        reachable.find_matches(
            tree, ball.norm, ball.p, core, queries, rows, own_cores, matches, reaches, distances, start, stop
        )

    pool.map(search, tree.chunks(n_queries, pool, max(1, tuning.CHUNK_NEIGHBOURS // min_samples)), "predicting")
    return own_cores, matches, reaches, distances


def _span_in_tree(tree: Tree, ball: Ball, min_samples: int, pool: ThreadPool, given: Floats | None) -> SpanningTree:
    n_points, n_slots = len(tree.rows), len(tree.boxes)
    core = empty_on_large_pages(len(tree.leaves) * LEAF, np.float64)
    core[n_points:] = np.inf
    if given is None:
        chunks = tree.chunks(n_points, pool, max(1, tuning.CHUNK_NEIGHBOURS // min_samples))
        pool.map(partial(find_kth, tree, ball.norm, ball.p, min_samples, core, None), chunks, "core distances")
    else:
        core[:n_points] = given.take(tree.rows)

    node_components, node_cores = np.empty(n_slots, np.uint32), np.empty(n_slots)
    in_tree.fill_node_cores(core, node_cores)
    leaves = [(-(-a // LEAF), -(-b // LEAF)) for a, b in tree.chunks(n_points, pool, tuning.CHUNK_NEIGHBOURS)]

    def search(forest: Forest, resting: int) -> None:
        in_tree.fill_node_components(forest.components, node_components)
        kernel = partial(in_tree.find_edges, tree, ball.norm, ball.p, node_components, node_cores, forest, resting)
        pool.map(kernel, leaves, "spanning")

    edges = grow_forest(core, tree.rows, search, pool)
    by_row = empty_on_large_pages(n_points, np.float64)
    by_row[tree.rows] = core[:n_points]
    return SpanningTree(by_row, *edges)
