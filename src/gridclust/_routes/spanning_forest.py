"""Borůvka's algorithm: in each round every component finds its lightest edge to another, and all those are added."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._base.memory import empty_on_large_pages
from .._base.threads import ThreadPool
from .._base.types import NOISE, Array, Floats, Rows
from .._core.spanning.forest import add_edges, update_components
from . import costs, tuning


class Forest(NamedTuple):
    """A point is known by its place in some order of the rows, and a component by its lowest place.

    `core` and `components` may be longer than the others, to fill the last leaf of a tree.
    """

    core: Floats  # of each point: its reduced core distance,
    floors: Floats  # a weight that none of its edges to other components is below,
    targets: Rows  # the other end of an edge of just that weight, or NOISE,
    components: Rows  # and its component at the start of the round
    lightest: Floats  # of each component: the least weight found in this round,
    parent: Rows  # the union-find,
    first: Rows  # and the rows and the weight of the edge that joined it to a lower one
    second: Rows
    weight: Floats


def grow_forest(
    core: Floats, rows: Rows, search: Callable[[Forest, int], object], pool: ThreadPool
) -> tuple[Rows, Rows, Floats]:
    """The edges of a minimal spanning tree. `core` and `rows` are by place.

    search(forest, resting) finds the lightest edge of each component but one. Any one may rest, since the others still
    join it. It is the largest, whose search would cost the most.
    """
    n_points = n_components = len(rows)
    forest = Forest(
        core=core,
        floors=_filled(n_points, np.float64, core[:n_points]),
        targets=_filled(n_points, np.uint32, NOISE),
        components=np.arange(len(core), dtype=np.uint32),
        lightest=_filled(n_points, np.float64, np.inf),
        parent=np.arange(n_points, dtype=np.uint32),
        first=empty_on_large_pages(n_points, np.uint32),
        second=empty_on_large_pages(n_points, np.uint32),
        weight=empty_on_large_pages(n_points, np.float64),
    )
    while n_components > 1:
        forest.components[n_points:] = forest.components[n_points - 1]
        sampled, counts = np.unique(costs.spread_over(forest.components, tuning.SIZE_SAMPLE), return_counts=True)
        search(forest, int(sampled[counts.argmax()]))
        n_added = sum(pool.over(n_points, add_edges, forest, rows))
        if n_added == 0:  # all distances between components have overflowed
            roots = np.unique(forest.components)[1:]
            forest.first[roots], forest.second[roots], forest.weight[roots] = rows[0], rows[roots], np.inf
            break
        n_components -= n_added
        pool.over(n_points, update_components, forest)
    return forest.first[1:], forest.second[1:], forest.weight[1:]


def _filled(size: int, dtype: Any, values: Any) -> Array:
    array = empty_on_large_pages(size, dtype)
    array[:] = values
    return array
