"""The k-d tree route: four columns and up, and whatever no grid can hold."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from .._base.threads import Crew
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

    def chunks(self, n_searches: int, crew: Crew) -> list[tuple[int, int]]:
        """Ranges of searches that end soon even if each measures every leaf, as it may in many columns."""
        least = 512 if self.leaves.shape[1] <= 8 else LEAF
        return crew.ranges(n_searches, max(least, 2**30 // self.leaves.size), per_thread=8)


def build_tree(points: Floats, rows: Rows, ball: Ball, crew: Crew) -> Tree:
    """A tree of points[rows]. It takes `rows` over, and reorders it."""
    n_leaves, dim = -(-len(rows) // LEAF), points.shape[1]
    n_slots = 2 * n_leaves - 1
    tree = Tree(rows, np.empty((n_leaves, dim, LEAF)), np.empty((n_slots, 2 * dim)), np.empty(n_slots, np.uint8))
    grow = partial(building.grow_node, points, tree, np.empty(len(rows)))
    nodes, enough = [(0, n_leaves)], min(len(crew.ranges(len(rows))), n_leaves // 2)
    while len(nodes) < enough:
        crew.map(partial(grow, False), nodes)
        nodes = [half for a, b in nodes for half in ((a, (a + b) // 2), ((a + b) // 2, b))]
    crew.map(partial(grow, True), nodes, "building")
    building.box_nodes(tree.boxes)
    with np.errstate(all="ignore"):
        diagonals = np.linalg.norm((tree.boxes[:, dim:] - tree.boxes[:, :dim]) / ball.eps, ball.p, axis=1)
    tree.is_small[:] = (diagonals <= 2) | (not ball.is_round)
    return tree


def cluster_in_tree(points: Floats, tree: Tree, ball: Ball, density: Density, crew: Crew) -> Marks:
    is_core = _find_cores(tree, ball, density, crew).view(bool)
    marks = np.full(len(points), NOISE)
    if is_core.any():
        cores = tree if is_core.all() else build_tree(points, tree.rows[is_core], ball, crew)
        forest = Forest(cores.rows.copy())
        link = partial(searching.link_cores, cores, ball, forest.parent, np.zeros(len(cores.boxes), np.uint32))
        crew.map(link, cores.chunks(len(cores.rows), crew), "linking")
        numbers = forest.number(len(points), crew)
        marks.put(cores.rows, numbers)
        TreeIndex(cores, numbers, ball).mark_rows(points, tree.rows[~is_core], marks, crew)
    return marks


def _find_cores(tree: Tree, ball: Ball, density: Density, crew: Crew) -> Flags:
    def count(tally: Tally) -> None:
        starts = np.arange(0, len(tree.rows) + LEAF, LEAF, dtype=np.uint32).clip(max=len(tree.rows))
        kernel = partial(searching.find_cores, tree, ball, tally, *density.weigh_groups(tally, starts, crew))
        crew.map(kernel, tree.chunks(len(tree.rows), crew), "counting")

    return density.find_cores(tree.rows, count, crew)


class TreeIndex:
    """Core points in a tree, with the cluster number at each place."""

    def __init__(self, tree: Tree, numbers: Marks, ball: Ball) -> None:
        self.tree, self.numbers, self.ball = tree, numbers, ball
        self.lowest = np.empty(len(tree.boxes), np.uint32)
        self.lowest[::2] = np.minimum.reduceat(numbers, np.arange(0, len(numbers), LEAF))
        building.raise_lowest(self.lowest)

    @classmethod
    def of(cls, cores: Floats, numbers: Marks, ball: Ball, crew: Crew) -> TreeIndex:
        tree = build_tree(cores, np.arange(len(cores), dtype=np.uint32), ball, crew)
        return cls(tree, numbers.take(tree.rows), ball)

    def mark_rows(self, points: Floats, rows: Rows, marks: Marks, crew: Crew) -> None:
        kernel = partial(searching.attach_borders, self.tree, self.ball, self.numbers, self.lowest, points, rows, marks)
        crew.map(kernel, self.tree.chunks(len(rows), crew), "borders")

    def mark(self, points: Floats, crew: Crew) -> Marks:
        marks = np.empty(len(points), np.uint32)
        self.mark_rows(points, np.arange(len(points), dtype=np.uint32), marks, crew)
        return marks
