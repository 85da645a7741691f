"""The k-d tree route: four columns and up, and whatever no grid can hold."""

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

LEAF = 32  # as in src/_core/tree.pxd


class Tree(NamedTuple):
    rows: Rows  # the input row at each place
    leaves: Floats
    boxes: Floats
    is_small: Flags

    def chunks(self, n_searches: int, pool: ThreadPool) -> list[tuple[int, int]]:
        """Ranges of searches that end soon even if each measures every leaf, as it may in many columns."""
        least = 512 if self.leaves.shape[1] <= 8 else LEAF
        return pool.ranges(n_searches, max(least, 2**30 // self.leaves.size), per_thread=8)


def build_tree(points: Floats, rows: Rows, ball: Ball, pool: ThreadPool) -> Tree:
    """A tree of points[rows]. It takes `rows` over, and reorders it."""
    n_leaves, dim = -(-len(rows) // LEAF), points.shape[1]
    n_slots = 2 * n_leaves - 1
    tree = Tree(rows, np.empty((n_leaves, dim, LEAF)), np.empty((n_slots, 2 * dim)), np.empty(n_slots, np.uint8))
    grow = partial(building.grow_node, points, tree, np.empty(len(rows)))
    nodes, enough = [(0, n_leaves)], min(len(pool.ranges(len(rows))), n_leaves // 2)
    while len(nodes) < enough:
        pool.map(partial(grow, False), nodes)
        nodes = [half for a, b in nodes for half in ((a, (a + b) // 2), ((a + b) // 2, b))]
    pool.map(partial(grow, True), nodes, "building")
    building.box_nodes(tree.boxes)
    with np.errstate(all="ignore"):
        diagonals = np.linalg.norm((tree.boxes[:, dim:] - tree.boxes[:, :dim]) / ball.eps, ball.p, axis=1)
    tree.is_small[:] = (diagonals <= 2) | (not ball.is_round)
    return tree


def cluster_in_tree(points: Floats, tree: Tree, ball: Ball, density: Density, pool: ThreadPool) -> Marks:
    is_core = _find_cores(tree, ball, density, pool).view(bool)
    marks = np.full(len(points), NOISE)
    if is_core.any():
        cores = tree if is_core.all() else build_tree(points, tree.rows[is_core], ball, pool)
        forest = Forest(cores.rows.copy())
        link = partial(searching.link_cores, cores, ball, forest.parent, np.zeros(len(cores.boxes), np.uint32))
        pool.map(link, cores.chunks(len(cores.rows), pool), "linking")
        numbers = forest.number(len(points), pool)
        marks.put(cores.rows, numbers)
        TreeIndex(cores, numbers, ball).mark_rows(points, tree.rows[~is_core], marks, pool)
    return marks


def _find_cores(tree: Tree, ball: Ball, density: Density, pool: ThreadPool) -> Flags:
    def count(tally: Tally) -> None:
        starts = np.arange(0, len(tree.rows) + LEAF, LEAF, dtype=np.uint32).clip(max=len(tree.rows))
        kernel = partial(searching.find_cores, tree, ball, tally, *density.weigh_groups(tally, starts, pool))
        pool.map(kernel, tree.chunks(len(tree.rows), pool), "counting")

    return density.find_cores(tree.rows, count, pool)


class TreeIndex:
    """Core points in a tree, with the cluster number at each place."""

    def __init__(self, tree: Tree, numbers: Marks, ball: Ball) -> None:
        self.tree, self.numbers, self.ball = tree, numbers, ball
        self.lowest = np.empty(len(tree.boxes), np.uint32)
        self.lowest[::2] = np.minimum.reduceat(numbers, np.arange(0, len(numbers), LEAF))
        building.raise_lowest(self.lowest)

    @classmethod
    def of(cls, cores: Floats, numbers: Marks, ball: Ball, pool: ThreadPool) -> TreeIndex:
        tree = build_tree(cores, np.arange(len(cores), dtype=np.uint32), ball, pool)
        return cls(tree, numbers.take(tree.rows), ball)

    def mark_rows(self, points: Floats, rows: Rows, marks: Marks, pool: ThreadPool) -> None:
        kernel = partial(searching.attach_borders, self.tree, self.ball, self.numbers, self.lowest, points, rows, marks)
        pool.map(kernel, self.tree.chunks(len(rows), pool), "borders")

    def mark(self, points: Floats, pool: ThreadPool) -> Marks:
        marks = np.empty(len(points), np.uint32)
        self.mark_rows(points, np.arange(len(points), dtype=np.uint32), marks, pool)
        return marks
