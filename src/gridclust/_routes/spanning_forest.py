"""Borůvka's algorithm: in each round every component finds its lightest edge to another, and all those are added."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .._base.memory import empty_on_large_pages
from .._base.threads import ThreadPool
from .._base.types import Floats, Rows
from .._core.spanning.forest import add_edges, start_forest, update_components
from .._core.tree.nearest import put_by_row
from . import costs, tuning
from .kdtree import LEAF

T = TypeVar("T")


class SpanningTree(NamedTuple):
    """The edges come in any order. Where several trees are minimal, which one it is may depend on the threads."""

    core: Floats  # by row
    first: Rows  # the two rows of each edge
    second: Rows
    weight: Floats


class Forest(NamedTuple):
    """A point is known by its place in some order of the rows, and a component by the place of one of its points.

    All arrays but `rows` are filled up to whole leaves of LEAF places, whose extra core distances are infinite.
    """

    rows: Rows  # of each point: its row,
    core: Floats  # its reduced core distance,
    floors: Floats  # a weight that none of its edges to other components is below,
    components: Rows  # its component at the start of the round,
    targets: Rows  # and, if it offers an edge of just its floor, the other end
    offers: Rows  # of each leaf: one bit for each point that does
    lightest: Floats  # of each component: the least weight offered in this round,
    parent: Rows  # the union-find,
    first: Rows  # and the rows and the weight of the edge that joined it to another
    second: Rows
    weight: Floats

    def over_leaves(self, kernel: Callable[..., T], pool: ThreadPool, *arguments: Any) -> list[T]:
        """Make a plain pass: call kernel(self, *arguments, first, last) on ranges that cover the leaves."""
        return pool.map(partial(kernel, self, *arguments), in_leaves(pool.even_ranges(len(self.rows))))


def in_leaves(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Ranges of places as ranges of leaves."""
    leaves = ((-(-start // LEAF), -(-stop // LEAF)) for start, stop in ranges)
    return [(first, last) for first, last in leaves if first < last]


def empty_cores(n_points: int) -> Floats:
    """Room for a forest's core distances."""
    core = empty_on_large_pages(-(-n_points // LEAF) * LEAF, np.float64)
    core[n_points:] = np.inf
    return core


def forest_without_edges(rows: Rows, core: Floats, pool: ThreadPool) -> Forest:
    floats = {name: empty_on_large_pages(len(core), np.float64) for name in ("floors", "lightest", "weight")}
    names = ("components", "targets", "parent", "first", "second")
    arrays: dict[str, Any] = floats | {name: empty_on_large_pages(len(core), np.uint32) for name in names}
    forest = Forest(rows=rows, core=core, offers=np.empty(len(core) // LEAF, np.uint32), **arrays)
    forest.over_leaves(start_forest, pool)
    return forest


def complete_forest(forest: Forest, n_edges: int, search: Callable[[int], object], pool: ThreadPool) -> SpanningTree:
    """Add to the forest's `n_edges` until it is one tree.

    search(resting) offers the lightest edge of each component but one. Any one may rest, since the others still join
    it. It is the largest, whose search would cost the most.
    """
    n_points = len(forest.rows)
    components = forest.components[:n_points]
    while n_edges < n_points - 1:
        sampled, counts = np.unique(costs.spread_over(components, tuning.SIZE_SAMPLE), return_counts=True)
        search(int(sampled[counts.argmax()]))
        n_added = sum(forest.over_leaves(add_edges, pool))
        if n_added == 0:  # all distances between components have overflowed
            roots = np.unique(components)
            forest.first[roots], forest.second[roots] = forest.rows[roots], forest.rows[components[0]]
            forest.weight[roots] = np.inf
            break
        n_edges += n_added
        forest.over_leaves(update_components, pool)
    last = n_points - 1
    for values in (forest.first, forest.second, forest.weight):  # the root has no edge
        values[components[0]] = values[last]
    core = forest.floors[:n_points]  # which are no longer needed
    pool.over(n_points, put_by_row, forest.core, forest.rows, core)
    return SpanningTree(core, forest.first[:last], forest.second[:last], forest.weight[:last])
