"""The tiles in which undecided points are clustered: the leaves of a k-d tree that is cut from a sample.

Its axes are those of space, then time, then one for each column of the groups.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Floats, Rows
from .._core import tiles as kernels
from .._geometry.ball import Ball
from ._rules import list_periods

SAMPLED_A_TILE = 1000  # which puts a tile's size within a few percent
QUANTILES = np.arange(1, 16) / 16  # the cuts that are tried on each axis
SLACK = 0.2  # the share by which a tile may be too heavy
# A cut costs the share of the points that both sides see, plus:
COST_OF_IMBALANCE = 0.05  # for each share that it is off the middle, which keeps the tree shallow
COST_OF_REMAINDER = 0.2  # for each tile's weight that it is off a whole number of tiles
ROUNDING = 2.0**-49  # of a place, by which a tile sees further: dates in seconds are rounded a few times


class Reach(NamedTuple):
    """For each axis, how far a tile must see beyond its own box: to the neighbours of its points' neighbours."""

    lengths: Floats  # 0 where neighbours have equal places
    periods: Floats  # 0 where the axis is open

    @classmethod
    def of(cls, ball: Ball, n_axes: int, time_eps: float | None = None) -> Reach:
        """`time_eps` is given if there is an axis of time."""
        lengths, periods = np.zeros((2, n_axes))
        periods[: ball.dim] = list_periods(ball)
        if ball.is_round:
            lengths[: ball.dim] = 2.000001 * ball.eps
        else:  # squares under- or overflow, so neighbours may be further than eps
            lengths[: ball.dim] = 1e-139 if ball.eps < 1 else np.inf
        if time_eps is not None:
            lengths[ball.dim] = 2.000001 * time_eps
        return cls(lengths + ROUNDING * periods, periods)


class Tiles(NamedTuple):
    """Boxes that part all of space. Each sees 2 eps beyond its own, so it can tell the cores within eps.

    Along a periodic axis it also sees the *images* of points: those near one face, moved by a period to beyond the
    other. It is sent the points themselves, since its distances are periodic.

    The first nodes of the tree are its leaves, the tiles. Both children of a leaf are the leaf itself.
    """

    links: Array  # of each node: its axis, and its lower and upper child
    cuts: Floats  # of each node: where the upper child starts to see, the cut, and where the lower stops
    depth: int
    owned: Floats  # of each tile: its lowest corner and, not included, its highest
    seen: Floats  # the same for what it sees
    unshared: Floats  # the same for a box in which no other tile sees anything
    reach: Reach  # with periods only where a tile is cut

    @property
    def n_axes(self) -> int:
        return self.owned.shape[2]

    @property
    def n_tiles(self) -> int:
        return len(self.owned)

    def locate(self, points: Floats) -> tuple[Array, Array]:
        """The tile that owns each point, and whether another sees it."""
        owners, is_shared = kernels.locate_tiles(points, self.links, self.cuts, self.depth)
        for axis in np.flatnonzero(self.reach.periods):
            is_shared |= np.logical_or(*self._find_near_faces(points[:, axis], axis))
        return owners, is_shared

    def list_shared(self, tile: int, points: Floats) -> tuple[Array, Array]:
        """Among the points that a tile sees, the rows that another may see too, and their owners."""
        rows = kernels.list_outside(points, *self.unshared[tile]) if self.n_axes <= 3 else np.arange(len(points))
        owners, is_shared = self.locate(points.take(rows, axis=0))
        return rows[is_shared], owners[is_shared]

    def distribute(self, points: Floats) -> dict[int, Rows]:
        """The rows that each tile sees, in order."""
        by_tile = self._distribute_unmoved(points)
        for rows, images in self._list_images(points):
            for tile, places in self._distribute_unmoved(images).items():
                by_tile[tile] = np.concatenate([by_tile.get(tile, places[:0]), rows[places]])
        if self.reach.periods.any():
            by_tile = {tile: _sort_distinct(rows) for tile, rows in by_tile.items()}
        return by_tile

    def that_see(self, low: Array, high: Array) -> list[int]:
        """The tiles that see any of a box."""
        sees = (self.seen[:, 0] <= high) & (self.seen[:, 1] > low)
        for axis in np.flatnonzero(self.reach.periods):
            period, (starts, stops) = self.reach.periods[axis], self.seen[:, :, axis].T
            near_lower, near_upper = self._find_near_faces(np.array([low[axis], high[axis]]), axis)
            if near_lower[0]:
                sees[:, axis] |= stops > period
            if near_upper[1]:
                sees[:, axis] |= starts <= 0
        return np.flatnonzero(sees.all(axis=1)).tolist()

    def _distribute_unmoved(self, points: Floats) -> dict[int, Rows]:
        rows, starts = kernels.distribute_rows(points, self.links, self.cuts, self.depth, self.n_tiles)
        return {tile: rows[start:stop] for tile, (start, stop) in enumerate(pairwise(starts)) if start < stop}

    def _find_near_faces(self, values: Floats, axis: Any) -> tuple[Array, Array]:
        """Which values are within reach of the lower face, and which of the upper."""
        return values <= self.reach.lengths[axis], values >= self.reach.periods[axis] - self.reach.lengths[axis]

    def _list_images(self, points: Floats) -> Iterator[tuple[Rows, Floats]]:
        """For each face, edge and corner of the box, the rows near it and their images."""
        axes = np.flatnonzero(self.reach.periods)
        if len(axes) == 0:
            return
        near = np.array([self._find_near_faces(points[:, axis], axis) for axis in axes])
        candidates = np.flatnonzero(near.any(axis=(0, 1))).astype(np.uint32)
        near = near[:, :, candidates]
        for moves in map(np.array, product((0, 1, -1), repeat=len(axes))):
            if moves.any():
                moved = np.flatnonzero(moves)
                rows = candidates[near[moved, (moves[moved] < 0).astype(np.intp)].all(axis=0)]
                images = points.take(rows, axis=0)
                images[:, axes] += moves * self.reach.periods[axes]
                yield rows, images


def _sort_distinct(rows: Rows) -> Rows:
    rows = np.sort(rows, kind="stable")  # which merges the sorted runs
    return rows[np.append(True, rows[1:] != rows[:-1])]


class _Cut(NamedTuple):
    axis: int
    value: float


def cut_tiles(sample: Floats, weights: Floats, n_tiles: int, reach: Reach, most_shared: float) -> Tiles:
    """About n_tiles of about equal weight.

    A cut is refused if the weight that both sides see is over `most_shared` times that of the lighter side.
    """
    step = 1 + len(sample) // (SAMPLED_A_TILE * n_tiles)
    sample, weights = sample[::step], weights[::step]
    tile_weight = weights.sum() / n_tiles if len(weights) else 1.0
    boxes: list[Floats] = []
    nodes: list[tuple[_Cut, int, int]] = []  # children come first. Until all tiles are counted, tile t is -1 - t.

    def split(points: Floats, weights: Floats, box: Floats) -> tuple[int, int]:
        """Returns the node and its depth."""
        uncut = reach._replace(periods=np.where(np.isinf(box).all(axis=0), reach.periods, 0))
        cut = _choose_cut(points, weights, weights.sum() / tile_weight, uncut, most_shared)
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
        _, depth = split(sample, weights, np.repeat([[-np.inf], [np.inf]], sample.shape[1], axis=1))
        owned, values = np.array(boxes), np.array([cut.value for cut, _, _ in nodes])
        lengths, axes = reach.lengths, np.array([cut.axis for cut, _, _ in nodes], np.intp)
        periods = np.where(np.isin(np.arange(len(lengths)), axes), reach.periods, 0)
        seen = np.stack([_widen(owned[:, 0], -lengths), _widen(owned[:, 1], lengths)], axis=1)
        inside = np.where(periods > 0, owned.clip(0, periods), owned)
        unshared = np.stack([_widen(inside[:, 0], lengths), _widen(inside[:, 1], -lengths)], axis=1)
        cuts = np.column_stack([_widen(values, -lengths[axes]), values, _widen(values, lengths[axes])])
    links = [(0, tile, tile) for tile in range(len(boxes))]
    links += [(cut.axis, number(lower), number(upper)) for cut, lower, upper in nodes]
    cuts = np.vstack([np.full((len(boxes), 3), np.inf), cuts])
    return Tiles(np.array(links, np.int32), cuts, depth, owned, seen, unshared, Reach(lengths, periods))


def _widen(values: Floats, lengths: Floats) -> Floats:
    """values + lengths, rounded well away from the values unless a length is 0."""
    margins = np.copysign(np.where(np.isinf(values), 0, ROUNDING * values), lengths)
    return np.where(lengths == 0, values, np.nextafter(values + lengths + margins, np.copysign(np.inf, lengths)))


def _choose_cut(points: Floats, weights: Floats, n_tiles: float, reach: Reach, most_shared: float) -> _Cut | None:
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
        length, period = reach.lengths[axis], reach.periods[axis]
        shared = np.zeros(len(values))
        if length:
            shared += (
                before[column.searchsorted(values + length, "right")] - before[column.searchsorted(values - length)]
            )
        if period:  # the first cut of a ring parts it at the faces too
            shared += before[column.searchsorted(length, "right")] + 1 - before[column.searchsorted(period - length)]
        allowed = (below > 0) & (shared <= most_shared * np.minimum(below, 1 - below))
        remainder = np.abs(below * n_parts - (below * n_parts).round().clip(1, n_parts - 1))
        costs = shared + COST_OF_IMBALANCE * np.abs(below - 0.5) + COST_OF_REMAINDER * remainder
        costs[~allowed] = np.inf
        if costs.min() < least_cost:
            place = costs.argmin()
            best, least_cost = _Cut(int(axis), float(values[place])), costs[place]
    return best
