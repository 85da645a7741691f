"""The border points of a tile whose cluster may yet change, and the core points that could change it.

A border point belongs to the lowest cluster that reaches it. A tile numbers its clusters by their first rows, as the
whole does. But an *open* cluster, one that goes on beyond the tile, may have an earlier row there and move up. So a
border point is *contested* if an open cluster with a higher number is near it. That cluster's core points there are
its *rivals*. "Near" is judged by boxes wider than eps, whatever the times and groups, so both sets may hold more than
they need.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.threads import SERIAL
from .._base.types import BORDER, NOISE, Array, Flags, Floats, Marks
from .._core import tiles as kernels
from .._geometry.ball import Ball
from .._routes.choose import index_cores, mark_by
from .._stages.scope import NO_SCOPE, Scope
from ._rules import list_periods

POINTS_A_BOX = 8  # see the table `gain_dask`
SAMPLED = 1000  # points, whose bounds the boxes cover
LONGEST = 1e300  # of those bounds, so that the side of a box stays finite


class Contest(NamedTuple):
    places: Array  # of the contested border points in their tile
    borders: Floats
    rivals: Floats
    rival_clusters: Marks
    border_scope: Scope
    rival_scope: Scope

    def decide(self, marks: Marks, numbers: Marks, ball: Ball) -> Marks:
        """The final number of each contested point, given the tile's marks and the final numbers of its clusters."""
        indexes = index_cores(self.rivals, numbers.take(self.rival_clusters), ball, SERIAL, scope=self.rival_scope)
        offered = mark_by(indexes, self.borders, SERIAL, scope=self.border_scope) & ~BORDER
        return np.minimum(offered, numbers.take(marks.take(self.places) & ~BORDER))


def find_contest(points: Floats, marks: Marks, is_open: Flags, ball: Ball, scope: Scope = NO_SCOPE) -> Contest | None:
    """`is_open` has a flag for each cluster. None if no border point is contested."""
    if len(points) == 0 or not is_open.any():
        return None
    boxes, shape = _place_in_boxes(points, ball)
    lowest, highest = np.full(shape, NOISE), np.zeros(shape, np.uint32)
    kernels.lower_to_borders(boxes, marks, lowest.ravel())
    wraps = list_periods(ball) > 0
    is_asked = np.append(is_open, np.uint8(0))
    rivals = kernels.list_cores_above(boxes, marks, is_asked, _spread(lowest, np.minimum, wraps))
    if len(rivals) == 0:
        return None
    rival_clusters = marks.take(rivals)
    kernels.raise_boxes(boxes.take(rivals), rival_clusters, highest.ravel())
    places = kernels.list_borders_below(boxes, marks, _spread(highest, np.maximum, wraps))
    borders, rival_points = points.take(places, axis=0), points.take(rivals, axis=0)
    return Contest(places, borders, rival_points, rival_clusters, scope.take(places), scope.take(rivals))


def _place_in_boxes(points: Floats, ball: Ball) -> tuple[Array, list[int]]:
    """The box of each point, and the boxes along each axis. Neighbours are in the same box or in touching ones."""
    sample = points[:: 1 + len(points) // SAMPLED]
    low, high = np.quantile(sample, [0.005, 0.995], axis=0, method="nearest")
    with np.errstate(over="ignore"):
        lengths = high - low
    if not (ball.is_round and lengths.max() < LONGEST):
        return np.zeros(len(points), np.int32), [1]
    most_boxes = 1 + len(points) // POINTS_A_BOX
    side = max(1.01 * ball.eps, lengths.max() / most_boxes)  # the margin covers the rounding of a point's place
    while (lengths // side + 1).prod() > most_boxes:
        side *= 1.2
    # Along a periodic axis the last box touches the first, so it too must be a whole side wide.
    shape = (lengths // side + (list_periods(ball) == 0)).clip(1).astype(int).tolist()
    return kernels.place_in_boxes(points, low, 1 / side, shape), shape


def _spread(values: Array, choose: np.ufunc, wraps: Array) -> Array:
    """For each box, the choice among its own value and those of the boxes that touch it, as a flat array."""
    for axis in range(values.ndim):
        before, values = values.swapaxes(0, axis), values.copy()
        after = values.swapaxes(0, axis)
        choose(after[1:], before[:-1], out=after[1:])
        choose(after[:-1], before[1:], out=after[:-1])
        if wraps[axis]:
            after[[0, -1]] = choose(after[[0, -1]], before[[-1, 0]])
    return values.ravel()
