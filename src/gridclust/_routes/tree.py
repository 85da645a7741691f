"""DBSCAN's stages on a k-d tree: for four columns and up, and for whatever no grid can hold."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from .._base.threads import ThreadPool
from .._base.types import NOISE, Flags, Floats, Marks, Rows
from .._core.tree import building, searching
from .._geometry.ball import Ball
from .._stages.density import Density, Tally
from .._stages.numbering import Forest
from .kdtree import LEAF, Tree, build_tree


class RangeSearch(NamedTuple):
    """A tree, and the ball to search it with."""

    tree: Tree
    ball: Ball
    is_small: Flags  # by node slot: whether a ball could cover the whole box, so that it is worth testing

    @classmethod
    def of(cls, tree: Tree, ball: Ball) -> RangeSearch:
        with np.errstate(all="ignore"):
            sides = (tree.boxes[:, tree.dim :] - tree.boxes[:, : tree.dim]) / ball.eps
            is_small = (np.linalg.norm(sides, ball.p, axis=1) <= 2) | (not ball.is_round)
        return cls(tree, ball, is_small.view(np.uint8))


def cluster_in_tree(points: Floats, tree: Tree, ball: Ball, density: Density, pool: ThreadPool) -> Marks:
    search = RangeSearch.of(tree, ball)
    is_core = find_cores(search, density, pool).view(bool)
    marks = np.full(len(points), NOISE)
    if is_core.any():
        if not is_core.all():
            search = RangeSearch.of(build_tree(points, pool, tree.rows[is_core]), ball)
        cores = search.tree
        forest = Forest(cores.rows.copy())
        link = partial(searching.link_cores, search, forest.parent, np.zeros(len(cores.boxes), np.uint32))
        pool.map(link, cores.chunks(len(cores.rows), pool), "linking")
        numbers = forest.number(len(points), pool)
        marks.put(cores.rows, numbers)
        TreeIndex(search, numbers).mark_rows(points, tree.rows[~is_core], marks, pool)
    return marks


def find_cores(search: RangeSearch, density: Density, pool: ThreadPool) -> Flags:
    """Flag the core points, by place."""
    places = np.arange(len(search.tree.rows), dtype=np.uint32)

    def count(tally: Tally) -> None:
        starts = np.append(places[::LEAF], np.uint32(len(places)))
        kernel = partial(searching.find_cores, search, tally, *density.weigh_groups(tally, starts, pool), places)
        pool.map(kernel, search.tree.chunks(len(places), pool), "counting")

    return density.find_cores(search.tree.rows, count, pool)


class TreeIndex:
    """Core points in a tree, with the cluster number at each place."""

    def __init__(self, search: RangeSearch, numbers: Marks) -> None:
        self.search, self.numbers = search, numbers
        self.lowest = np.empty(len(search.tree.boxes), np.uint32)  # by node slot: the lowest number in the node
        self.lowest[::2] = np.minimum.reduceat(numbers, np.arange(0, len(numbers), LEAF))
        building.fill_lowest(self.lowest)

    @classmethod
    def of(cls, cores: Floats, numbers: Marks, ball: Ball, pool: ThreadPool) -> TreeIndex:
        tree = build_tree(cores, pool)
        return cls(RangeSearch.of(tree, ball), numbers.take(tree.rows))

    def mark_rows(self, points: Floats, rows: Rows, marks: Marks, pool: ThreadPool) -> None:
        kernel = partial(searching.attach_borders, self.search, self.numbers, self.lowest, points, marks, rows)
        pool.map(kernel, self.search.tree.chunks(len(rows), pool), "borders")

    def mark(self, points: Floats, pool: ThreadPool) -> Marks:
        marks = np.empty(len(points), np.uint32)
        self.mark_rows(points, np.arange(len(points), dtype=np.uint32), marks, pool)
        return marks
