"""The stencil, cut along the blocks of the live grid."""

from __future__ import annotations

import itertools
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .._base.types import Array, Keys
from .._routes.grid.stencil import build_pattern


class BlockStencil(NamedTuple):
    """A cell in place k of its block reaches the cells of steps[starts[k]:starts[k + 1]]."""

    block_bits: tuple[int, int, int]
    steps: Keys  # the step to a block on each axis, and a bit for each of its cells
    starts: Array


@lru_cache(maxsize=32)
def cut_stencil(dim: int, p: float, side: float) -> BlockStencil:
    bits = (3, 3, 0) if dim == 2 else (2, 2, 2)
    rows = build_pattern(dim, p, side).outer.tolist()
    offsets = np.array([[step, *first[1:], 0][:3] for first, last in rows for step in range(first[0], last[0])])
    steps: list[list[int]] = []
    starts = [0]
    for z, y, x in itertools.product(*[range(1 << n) for n in reversed(bits)]):
        cells = offsets + np.array([x, y, z])
        places = (cells & [(1 << n) - 1 for n in bits]) @ [1, 1 << bits[0], 1 << (bits[0] + bits[1])]
        masks = {(0, 0, 0): 0}  # our own block first: counts often stop there
        for step, place in zip((cells >> bits).tolist(), places.tolist(), strict=True):
            masks[tuple(step)] = masks.get(tuple(step), 0) | 1 << place
        steps += [[*step, mask - (mask >> 63 << 64)] for step, mask in masks.items()]
        starts.append(len(steps))
    return BlockStencil(bits, np.array(steps, np.int64), np.array(starts, np.int32))
