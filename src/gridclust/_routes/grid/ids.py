"""The core test on the grid where different ids are counted. What would be quadratic there goes to a k-d tree."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..._base.threads import ThreadPool, with_scratch
from ..._base.types import Array, Rows
from ..._core.geometry.sphere import to_unit_vectors
from ..._core.grid import counting_ids
from ..._stages.density import OPEN, Tally
from ..._stages.scope import Scope
from .. import tree as tree_stages
from ..kdtree import build_tree
from ..widening import Widening
from . import tuning
from .frame import Layout
from .points import Grid

JOURNAL_AN_ID = 9  # for each that a core point needs: one for each lane, and one for the inner ranges


def count_ids(grid: Grid, layout: Layout, tally: Tally, pool: ThreadPool) -> None:
    is_in_reach = np.zeros(grid.size, np.uint8)
    most_written = min(JOURNAL_AN_ID * tally.need + counting_ids.LEAST_JOURNAL, 2 * tally.n_ids)

    def make_scratch() -> tuple[Array, Rows]:
        return np.zeros((tally.n_ids, 2), np.uint8), np.empty(most_written + 1, np.uint32)

    kernel = partial(counting_ids.find_cores, grid, layout, tally, is_in_reach, tuning.COUNTING_IDS, pool.poll)
    pool.map(with_scratch(kernel, make_scratch), pool.ranges(grid.size), "counting")
    if tally.states.max() == OPEN:
        _finish_in_tree(grid, layout, tally, np.flatnonzero(is_in_reach), pool)


def _finish_in_tree(grid: Grid, layout: Layout, tally: Tally, places: Array, pool: ThreadPool) -> None:
    """Decide the open points. The places hold them and all their candidates."""
    assert tally.ids is not None
    rows = grid.rows.take(places)
    points = grid.exact.take(rows, axis=0)
    if grid.exact_in_degrees is not None:
        angles, points = points, np.empty((len(rows), 3))
        pool.over(len(rows), to_unit_vectors, angles, grid.exact_in_degrees, np.inf, points)
    if grid.timed_places is not None:
        points = np.column_stack([points, grid.timed_places[rows, -1]])
    groups = Scope(groups=grid.groups).take(rows)
    widening = Widening.of(layout.ball, groups)
    tree = build_tree(widening.apply(points, groups, pool), pool)
    places = places.take(tree.rows)
    rest = Tally(tally.states.take(places), tally.need, ids=tally.ids.take(places), n_ids=tally.n_ids)
    asked = np.flatnonzero(rest.states == OPEN).astype(np.uint32)
    tree_stages.count_ids(tree_stages.RangeSearch.of(tree, widening.ball), rest, asked, pool)
    tally.states[places] = rest.states
