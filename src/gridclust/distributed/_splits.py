"""The tiles in which undecided points are clustered: the leaves of a k-d tree that is cut from a sample."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._base.types import Array, Floats, Rows
from .._core import tiles as kernels
from .._geometry.ball import Ball

SAMPLED_A_TILE = 1000  # which puts a tile's size within a few percent
QUANTILES = np.arange(1, 16) / 16  # the cuts that are tried on each axis
SLACK = 0.2  # the share by which a tile may be too heavy
# A cut costs the share of the points that both sides see, plus:
COST_OF_IMBALANCE = 0.05  # for each share that it is off the middle, which keeps the tree shallow
COST_OF_REMAINDER = 0.2  # for each tile's weight that it is off a whole number of tiles


class Tiles(NamedTuple):
    """Boxes that part all of space. Each sees 2 eps beyond its own, so it can tell the cores within eps.

    The first nodes of the tree are its leaves, the tiles. Both children of a leaf are the leaf itself.
    """

    links: Array  # of each node: its axis, and its lower and upper child
    cuts: Floats  # of each node: where the upper child starts to see, the cut, and where the lower stops
    depth: int
    owned: Floats  # of each tile: its lowest corner and, not included, its highest
    seen: Floats  # the same for what it sees
    unshared: Floats  # the same for a box in which no other tile sees anything

    @property
    def n_tiles(self) -> int:
        return len(self.owned)

    def locate(self, points: Floats) -> tuple[Array, Array]:
        """The tile that owns each point, and whether another sees it."""
        return kernels.locate_tiles(points, self.links, self.cuts, self.depth)

    def list_shared(self, tile: int, points: Floats) -> tuple[Array, Array]:
        """Among the points that a tile sees, the rows that another sees too, and their owners."""
        rows = kernels.list_outside(points, *self.unshared[tile])
        owners, is_shared = self.locate(points.take(rows, axis=0))
        return rows[is_shared], owners[is_shared]

    def distribute(self, points: Floats) -> dict[int, Rows]:
        """The rows that each tile sees, in order."""
        rows, starts = kernels.distribute_rows(points, self.links, self.cuts, self.depth, self.n_tiles)
        return {tile: rows[start:stop] for tile, (start, stop) in enumerate(pairwise(starts)) if start < stop}

    def that_see(self, low: Array, high: Array) -> list[int]:
        """The tiles that see any of a box."""
        return np.flatnonzero(((self.seen[:, 0] <= high) & (self.seen[:, 1] > low)).all(axis=1)).tolist()


class _Cut(NamedTuple):
    axis: int
    value: float


def cut_tiles(sample: Floats, weights: Floats, n_tiles: int, ball: Ball, most_shared: float) -> Tiles:
    """About n_tiles of about equal weight.

    A cut is refused if the weight that both sides see is over `most_shared` times that of the lighter side.
    """
    reach = _find_reach(ball)
    step = 1 + len(sample) // (SAMPLED_A_TILE * n_tiles)
    sample, weights = sample[::step], weights[::step]
    tile_weight = weights.sum() / n_tiles if len(weights) else 1.0
    boxes: list[Floats] = []
    nodes: list[tuple[_Cut, int, int]] = []  # children come first. Until all tiles are counted, tile t is -1 - t.

    def split(points: Floats, weights: Floats, box: Floats) -> tuple[int, int]:
        """Returns the node and its depth."""
        cut = _choose_cut(points, weights, weights.sum() / tile_weight, reach, most_shared)
        if cut is None:
            boxes.append(box)
            return -len(boxes), 0
        below = points[:, cut.axis] < cut.value
        lower_box, upper_box = box.copy(), box.copy()
        lower_box[1, cut.axis] = upper_box[0, cut.axis] = cut.value
        lower, lower_depth = split(points[below], weights[below], lower_box)
        upper, upper_depth = split(points[~below], weights[~below], upper_box)
        nodes.append((cut, lower, upper))
        return len(nodes) - 1, 1 + max(lower_depth, upper_depth)

    def number(node: int) -> int:
        return -1 - node if node < 0 else len(boxes) + node

    with np.errstate(over="ignore", invalid="ignore"):
        _, depth = split(sample, weights, np.repeat([[-np.inf], [np.inf]], ball.dim, axis=1))
        owned, values = np.array(boxes), np.array([cut.value for cut, _, _ in nodes])
        seen = np.stack([_widen(owned[:, 0], -reach), _widen(owned[:, 1], reach)], axis=1)
        unshared = np.stack([_widen(owned[:, 0], reach), _widen(owned[:, 1], -reach)], axis=1)
        cuts = np.column_stack([_widen(values, -reach), values, _widen(values, reach)])
    links = [(0, tile, tile) for tile in range(len(boxes))]
    links += [(cut.axis, number(lower), number(upper)) for cut, lower, upper in nodes]
    cuts = np.vstack([np.full((len(boxes), 3), np.inf), cuts])
    return Tiles(np.array(links, np.int32), cuts, depth, owned, seen, unshared)


def _find_reach(ball: Ball) -> float:
    """How far a tile must see: to the neighbours of its points' neighbours."""
    if ball.is_round:
        return 2.000001 * ball.eps
    return 1e-139 if ball.eps < 1 else np.inf  # squares under- or overflow, so neighbours may be further than eps


def _widen(values: Floats, reach: float) -> Floats:
    """values + reach, rounded away from the values."""
    return np.nextafter(values + reach, np.copysign(np.inf, reach))


def _choose_cut(points: Floats, weights: Floats, n_tiles: float, reach: float, most_shared: float) -> _Cut | None:
    """The cheapest cut on any axis, for points that would fill n_tiles."""
    if n_tiles < 1 + SLACK or len(points) < 2:
        return None
    n_parts = math.ceil(n_tiles - SLACK)
    shares = np.union1d(QUANTILES, (QUANTILES * n_parts).round().clip(1, n_parts - 1) / n_parts)
    best, least_cost = None, np.inf
    for axis in np.argsort(points.min(axis=0) - points.max(axis=0), kind="stable"):  # the longest wins a tie
        order = np.argsort(points[:, axis])
        column = points[order, axis]
        before = np.append(0, np.cumsum(weights[order])) / weights.sum()  # the share below each place in the column
        values = column[before.searchsorted(shares).clip(max=len(column) - 1)]
        below = before[column.searchsorted(values)]
        shared = before[column.searchsorted(values + reach, "right")] - before[column.searchsorted(values - reach)]
        allowed = (below > 0) & (shared <= most_shared * np.minimum(below, 1 - below))
        remainder = np.abs(below * n_parts - (below * n_parts).round().clip(1, n_parts - 1))
        costs = shared + COST_OF_IMBALANCE * np.abs(below - 0.5) + COST_OF_REMAINDER * remainder
        costs[~allowed] = np.inf
        if costs.min() < least_cost:
            place = costs.argmin()
            best, least_cost = _Cut(int(axis), float(values[place])), costs[place]
    return best
