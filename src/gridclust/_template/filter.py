"""From counts to clusters: the four templates, core cells, links and borders."""

from __future__ import annotations

import math
from functools import cache, partial

import numpy as np

from .._clusters import Forest
from .._core import template as kernels
from .._grid.cells import with_sentinels
from .._grid.planning import WIDE
from .._grid.stencil import build_pattern
from .._threads import Crew
from .._types import NOISE, Floats, Keys, Marks
from .counts import Chunk


@cache
def derive_templates() -> Floats:
    """[upper half?, right half?, row, column]: the share of each cell within eps of that quadrant's centre."""
    across = (np.arange(3 * 500) + 0.5) / 500 - 1.75  # from the centre of the upper right quadrant, in cells
    chords = np.sqrt(4 - across**2)[:, None]
    covered = np.minimum(np.arange(3) - 0.75, chords) - np.maximum(np.arange(3) - 1.75, -chords)
    shares = covered.clip(0).reshape(3, 500, 3).mean(axis=1)
    shares = np.round((shares + shares.T) / 2 * 2**20) / 2**20  # so that sums are exact, in any order
    return np.array([[shares[::-1, ::-1], shares[::-1]], [shares[:, ::-1], shares]])


@cache
def _edges(reach: int, part: str) -> Keys:
    return getattr(build_pattern(2, math.inf, WIDE / reach).on(np.array([1, 2**31])), part)


def aggregate(keys: Keys, records: Keys, n_bands: int, crew: Crew) -> Floats:
    """M ⊗ G for each cell."""
    sums = np.empty(len(records))
    kernel = partial(kernels.aggregate, keys, records, _edges(1, "outer"), n_bands, derive_templates(), sums)
    crew.map(kernel, crew.ranges(len(records)), "filtering")
    return sums


def estimate_neighbours(sums: Floats) -> Floats:
    """The nine cells cover 69% of the eps disc, so the points in them stand for the whole of it."""
    return sums * (4 * math.pi / derive_templates()[0, 0].sum())


class CoreCells:
    """The core cells, with clusters numbered in the order of their first cells."""

    def __init__(self, keys: Keys, records: Keys, n_bands: int, min_samples: int, crew: Crew) -> None:
        cells = np.flatnonzero(estimate_neighbours(aggregate(keys, records, n_bands, crew)) >= min(min_samples, 2**62))
        self.keys, self.n_bands = with_sentinels(keys[cells]), n_bands
        forest = Forest(np.arange(len(cells), dtype=np.uint32))
        link = partial(kernels.link_cells, self.keys, cells, records, _edges(2, "behind"), n_bands, forest.parent)
        crew.map(link, crew.ranges(len(cells)), "linking")
        self.numbers = forest.number(len(cells), crew)

    def mark(self, chunk: Chunk, crew: Crew) -> Marks:
        if len(self.numbers) == 0:
            return np.full(len(chunk.rows), NOISE)
        marks = np.empty(len(chunk.rows), np.uint32)
        kernel = partial(kernels.mark_points, *chunk, self.keys, self.numbers, _edges(1, "outer"), self.n_bands, marks)
        crew.map(kernel, crew.ranges(len(chunk.starts) - 1), "borders")
        return marks
