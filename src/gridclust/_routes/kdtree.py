"""The k-d tree. It is built from points alone: whatever depends on a metric or on eps belongs to a search."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from .._base.threads import ThreadPool
from .._base.types import MAX_ROWS, Floats, Rows
from .._core.tree import building
from . import tuning

LEAF = 32  # points; src/_core/tree/nodes.pxd has the same number, and a drawing of the tree
Work = tuple[int, int, int]  # of searches: the boxes tested, the leaves measured, and the points handled one by one


class Tree(NamedTuple):
    """A point's position in the order of the leaves is its *place*."""

    rows: Rows  # the input row at each place
    leaves: Floats  # by leaf, column, and place in the leaf
    boxes: Floats  # by node slot: the lows of all columns, then the highs

    @property
    def dim(self) -> int:
        return self.leaves.shape[1]

    def chunks(self, n_searches: int, pool: ThreadPool, most: int = MAX_ROWS) -> list[tuple[int, int]]:
        """Ranges of searches that end soon even if each measures every leaf, as it may in many columns."""
        least = tuning.LEAST_SEARCHES if self.dim <= tuning.FEW_COLUMNS else LEAF
        return pool.ranges(n_searches, min(most, max(least, tuning.CHUNK_VALUES // self.leaves.size)), per_thread=8)


def build_tree(points: Floats, pool: ThreadPool, rows: Rows | None = None) -> Tree:
    """A tree of all the points, or of points[rows]. It takes `rows` over, and reorders it."""
    if rows is None:
        rows = np.arange(len(points), dtype=np.uint32)
    n_leaves, dim = -(-len(rows) // LEAF), points.shape[1]
    tree = Tree(rows, np.empty((n_leaves, dim, LEAF)), np.empty((2 * n_leaves - 1, 2 * dim)))
    build = partial(building.build_node, points, tree, np.empty_like(rows), np.empty(len(rows), np.uint8))
    # The top levels are split one at a time, until there are subtrees enough for all threads.
    nodes, enough = [(0, n_leaves)], min(len(pool.ranges(len(rows), tuning.SUBTREE_ROWS)), n_leaves // 2)
    while len(nodes) < enough:
        pool.map(partial(build, False), nodes)
        nodes = [half for a, b in nodes for half in ((a, (a + b) // 2), ((a + b) // 2, b))]
    pool.map(partial(build, True), nodes, "building")
    building.fill_boxes(tree.boxes)
    return tree
