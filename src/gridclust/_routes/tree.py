"""DBSCAN's stages on a k-d tree: for four columns and up, and for whatever no grid can hold.

How long linking and borders take depends on the clusters, which no sample can foretell. So where matrix products could
do the same work, each of these stages hands over to them if it turns out slower.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from .._base.threads import ThreadPool, with_scratch
from .._base.types import NOISE, Flags, Floats, Keys, Marks, Rows
from .._core.stages.pairs import link_pairs
from .._core.tree import building, counting_ids, searching
from .._geometry.ball import Ball
from .._stages.density import Density, Tally
from .._stages.numbering import Forest
from .._stages.scope import NO_SCOPE, Scope
from . import costs, tuning
from .costs import ProductPlan
from .kdtree import LEAF, Tree, build_tree
from .widening import Widening
from .windows import PairIndex

CORE = 1  # as a state in a Tally


class RangeSearch(NamedTuple):
    """A tree, and the ball to search it with."""

    tree: Tree
    ball: Ball
    is_small: Flags  # by node slot: whether a ball could cover the whole box, so that it is worth testing

    @classmethod
    def of(cls, tree: Tree, ball: Ball) -> RangeSearch:
        is_small = np.ones(len(tree.boxes), np.uint8)
        if ball.is_round:
            searching.flag_small_boxes(tree.boxes, ball, is_small)
        return cls(tree, ball, is_small)


class IdLists(NamedTuple):
    """The different ids in each node, up to the number that makes a core point."""

    ids: Rows  # by place
    items: Rows
    spans: Keys  # by node slot: the start and the stop of its items


def cluster_in_tree(
    points: Floats, tree: Tree, ball: Ball, density: Density, pool: ThreadPool, may_hand_over: bool = False
) -> Marks:
    search = RangeSearch.of(tree, ball)
    is_core = find_cores(search, density, pool).view(bool)
    marks = np.full(len(points), NOISE)
    if is_core.any():
        if not is_core.all():
            search = RangeSearch.of(build_tree(points, pool, tree.rows[is_core]), ball)
        rows = search.tree.rows
        plan = ProductPlan(points, rows, ball, pool) if may_hand_over else None
        numbers = link_cores(search, plan, pool).number(len(points), pool)
        marks.put(rows, numbers)
        if not is_core.all():
            TreeIndex(search, numbers, plan).mark_rows(points, tree.rows[~is_core], marks, pool)
    return marks


def find_cores(search: RangeSearch, density: Density, pool: ThreadPool) -> Flags:
    """Flag the core points, by place."""
    places = np.arange(len(search.tree.rows), dtype=np.uint32)

    def count(tally: Tally) -> None:
        if tally.ids is not None:
            count_ids(search, tally, places, pool)
        else:
            kernel = _counting_kernel(search, density, tally, pool)
            pool.map(partial(kernel, places), search.tree.chunks(len(places), pool), "counting")

    return density.find_cores(search.tree.rows, count, pool)


def count_ids(search: RangeSearch, tally: Tally, places: Rows, pool: ThreadPool) -> None:
    """Decide the points at these places by the different ids of their neighbours."""
    assert tally.ids is not None
    tree, n_nodes = search.tree, len(search.tree.boxes)
    room = min(n_nodes * tally.need, len(tree.rows) * (n_nodes.bit_length() + 1)) + 1  # no level lists a point twice
    id_lists = IdLists(tally.ids, np.empty(room, np.uint32), np.empty((n_nodes, 2), np.int64))
    counting_ids.list_ids(tree, id_lists, tally.need, np.zeros(tally.n_ids, np.uint8))
    kernel = partial(counting_ids.find_cores, search, id_lists, tally.need, tally.states, places)
    task = with_scratch(kernel, lambda: (np.zeros(tally.n_ids, np.uint8),))
    pool.map(task, tree.chunks(len(places), pool), "counting")


def time_to_cluster(search: RangeSearch, density: Density, rival: float, pool: ThreadPool) -> float:
    """From counting the neighbours of a sample. The later stages search only the core points."""
    places, time = np.arange(len(search.tree.rows), dtype=np.uint32), 0.0

    def count(tally: Tally) -> None:
        nonlocal time
        kernel = _counting_kernel(search, density, tally, pool)
        counting, tried = costs.try_searches(kernel, places, search.tree.dim, rival, pool)
        core_share = np.count_nonzero(tally.states.take(tried) == CORE) / len(tried)
        time = counting * (1 + tuning.LATER_STAGES * core_share)
        tally.states[:] = CORE  # so that there is no second round

    density.find_cores(search.tree.rows, count, pool)
    return time


def _counting_kernel(search: RangeSearch, density: Density, tally: Tally, pool: ThreadPool) -> costs.Searches:
    n_points = len(search.tree.rows)
    starts = np.arange(0, n_points + LEAF, LEAF, dtype=np.uint32)
    starts[-1] = n_points
    return partial(searching.find_cores, search, tally, *density.weigh_groups(tally, starts, pool))


def link_cores(search: RangeSearch, plan: ProductPlan | None, pool: ThreadPool) -> Forest:
    """Join each core point to its neighbours at earlier places. The plan's points are in the order of those places."""
    tree, n_points = search.tree, len(search.tree.rows)
    forest, places = Forest(tree.rows.copy()), np.arange(n_points, dtype=np.uint32)
    kernel = partial(searching.link_cores, search, forest.parent, np.zeros(len(tree.boxes), np.uint32))
    if plan is None:
        pool.map(partial(kernel, places), tree.chunks(n_points, pool), "linking")
        return forest

    def pairs_from(place: int) -> float:
        return (n_points**2 - place**2) / 2

    is_slow = False

    def link_unless_slow(start: int, stop: int) -> bool:
        nonlocal is_slow
        if is_slow:
            return False
        time_a_point = costs.time_of(kernel(places, start, stop), tree.dim, pool) / (stop - start)
        if plan.beats(time_a_point * (n_points - stop), pairs_from(stop)):
            is_slow = True
        return True

    chunks = tree.chunks(n_points, pool, max(tuning.LEAST_LINKED, n_points // tuning.LINK_CHUNKS))
    left = [
        chunk for chunk, done in zip(chunks, pool.map(link_unless_slow, chunks, "linking"), strict=True) if not done
    ]
    if not left:
        return forest
    # The slow chunk may have been a rare one, so the places that are left get a trial of their own.
    first = left[0][0]
    products_time = plan.time(pairs_from(first))
    if costs.try_searches(kernel, places[first:], tree.dim, products_time, pool)[0] < products_time:
        pool.map(partial(kernel, places), left, "linking")
    else:
        is_core = np.ones(n_points, np.uint8)
        for pairs in plan.finder().own_pairs(pool, first):
            link_pairs(pairs, is_core, forest.parent)
    return forest


class TreeIndex:
    """Core points in a tree, with the cluster number at each place, and any plan for products in that order."""

    def __init__(self, search: RangeSearch, numbers: Marks, plan: ProductPlan | None = None) -> None:
        self.search, self.numbers, self.plan = search, numbers, plan
        self.lowest = np.empty(len(search.tree.boxes), np.uint32)  # by node slot: the lowest number in the node
        self.lowest[::2] = np.minimum.reduceat(numbers, np.arange(0, len(numbers), LEAF))
        building.fill_lowest(self.lowest)
        self.widening: Widening | None = None  # that the core points have had
        self._products_won: bool | None = None  # the last trial, which serves calls too small for one of their own

    @classmethod
    def of(cls, cores: Floats, numbers: Marks, ball: Ball, pool: ThreadPool, scope: Scope = NO_SCOPE) -> TreeIndex:
        if not scope.is_empty:
            widening = Widening.of(ball, scope)
            index = cls.of(widening.apply(cores, scope, pool), numbers, widening.ball, pool)
            index.widening = widening
            return index
        tree = build_tree(cores, pool)
        return cls(RangeSearch.of(tree, ball), numbers.take(tree.rows))

    def mark(self, points: Floats, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        if self.widening is not None:
            points = self.widening.apply(points, scope, pool)
        marks = np.empty(len(points), np.uint32)
        self.mark_rows(points, np.arange(len(points), dtype=np.uint32), marks, pool)
        return marks

    def mark_rows(self, points: Floats, rows: Rows, marks: Marks, pool: ThreadPool) -> None:
        tree, plan = self.search.tree, self.plan
        kernel = partial(searching.attach_borders, self.search, self.numbers, self.lowest, points, marks)
        if plan is not None and len(rows) and (self._products_won is None or len(rows) >= tuning.LEAST_ROWS_TO_TRY):
            n_pairs = len(rows) * len(tree.rows)
            tree_time, _ = costs.try_searches(kernel, rows, tree.dim, plan.least_time(n_pairs), pool)
            queries = points.take(costs.spread_over(rows, min(len(rows), plan.n_paired)), axis=0)
            self._products_won = plan.beats(tree_time, n_pairs, queries)
        if plan is not None and self._products_won:
            queries = points if len(rows) == len(points) else points.take(rows, axis=0)
            found = PairIndex(plan.finder(), self.numbers).mark(queries, pool)
            marks[slice(None) if queries is points else rows] = found
        else:
            pool.map(partial(kernel, rows), tree.chunks(len(rows), pool), "borders")
