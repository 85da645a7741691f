"""The one stencil builder: which cells round a cell are inner, and which are within reach."""

from __future__ import annotations

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._base.types import Keys

# The error of a cell index, in cells. An axis has at most 2**31 cells, so rounding costs less than 2**-20.
MARGIN = 2.0**-16
WIDE = 1 + 4 * MARGIN  # cells this wide, in eps, have all their neighbours next door


class Stencil(NamedTuple):
    """Rows of cells, nearest first: each is the offset of its first cell, and of the one past its last.

    In a pattern an offset is a vector, fastest axis first. In a grid's stencil it is a difference of keys.
    """

    outer: Keys  # all within reach, inner cells included
    inner: Keys  # for the first rows of `outer`
    behind: Keys  # the cell's own row of `outer`, and the rows with lower keys
    ahead: Keys  # that row, and those with higher keys

    def on(self, strides: Keys) -> Stencil:
        return Stencil(*[rows.dot(strides) for rows in self])


def clique_side(n_axes: int, p: float, stretch: float = 1.0) -> float:
    """The widest cell whose points are all neighbours, as a share of eps."""
    return (1 - 4 * MARGIN) / (n_axes ** (1 / p) * stretch)


@lru_cache(maxsize=256)
def build_pattern(
    n_axes: int, p: float, side: float, stretch: float = 1.0, width: float | None = None, is_timed: bool = False
) -> Stencil:
    """The stencil for cells `side` times eps across, and as long unless `width` is given.

    True distances are up to `stretch` times those on the grid. If `is_timed`, the last axis is no part of the norm, and
    has a limit of eps of its own.
    """
    n_space = n_axes - is_timed
    sides = [width or side, *[side] * (n_axes - 1)]
    reach_along, reach = (math.ceil((1 + 2 * MARGIN) / length + MARGIN) for length in sides[:2])
    steps = np.arange(reach_along + 1)

    def length(along: np.ndarray, across: np.ndarray) -> np.ndarray:
        vectors = np.column_stack([along, np.tile(across, (len(along), 1))]) * sides
        longest = np.maximum(vectors.max(axis=1, keepdims=True), 1e-300)  # no overflow at a large p
        in_space = np.linalg.norm(vectors[:, :n_space] / longest, p, axis=1) * longest[:, 0]
        return np.maximum(in_space, vectors[:, -1]) if is_timed else in_space

    rows = []
    for across in itertools.product(range(-reach, reach + 1), repeat=n_axes - 1):
        apart = np.abs(np.array(across, float))
        nearest = length((steps - 1 - MARGIN).clip(0), (apart - 1 - MARGIN).clip(0))
        farthest = length(steps + 1 + MARGIN, apart + 1 + MARGIN) * stretch
        n_outer, n_inner = int((nearest <= 1 + MARGIN).sum()), int((farthest <= 1 - MARGIN).sum())
        if n_outer:
            rows.append((n_inner == 0, float(np.square(apart).sum()), across, n_outer, n_inner))
    rows.sort()

    outer = [[(1 - n, *across), (n, *across)] for *_, across, n, _ in rows]
    inner = [[(1 - n, *across), (n, *across)] for *_, across, _, n in rows if n]
    behind = [row for row in outer if row[0][::-1] < (0,) * n_axes]
    ahead = [row for row in outer if row[1][::-1] > (0,) * n_axes]
    return Stencil(*[np.array(part, np.int64).reshape(-1, 2, n_axes) for part in (outer, inner, behind, ahead)])
