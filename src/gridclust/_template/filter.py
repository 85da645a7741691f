"""From counts to clusters: the four templates, core cells, links and borders."""

from __future__ import annotations

import math
from functools import cache, partial

import numpy as np

from .._base.threads import ThreadPool
from .._base.types import NOISE, Array, Floats, Keys, Marks, Rows
from .._core import template as kernels
from .._routes.grid.cells import with_sentinels
from .._routes.grid.planning import WIDE
from .._routes.grid.stencil import build_pattern
from .._stages.numbering import Forest, read_marks
from .counts import Chunk, Tiling
from .far import NO_CELLS, FarKeys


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


def aggregate(keys: Keys, records: Keys, n_bands: int, pool: ThreadPool) -> Floats:
    """M ⊗ G for each cell."""
    sums = np.empty(len(records))
    kernel = partial(kernels.aggregate, keys, records, _edges(1, "outer"), n_bands, derive_templates(), sums)
    pool.map(kernel, pool.ranges(len(records)), "filtering")
    return sums


def estimate_neighbours(sums: Floats) -> Floats:
    """The nine cells cover 69% of the eps disc, so the points in them stand for the whole of it."""
    return sums * (4 * math.pi / derive_templates()[0, 0].sum())


def find_cores(keys: Keys, records: Keys, n_bands: int, min_samples: int, pool: ThreadPool) -> Keys:
    """The cells whose estimate reaches min_samples, unless fewer points than that could be within eps of them."""
    sums, need = aggregate(keys, records, n_bands, pool), min(min_samples, 2**62)
    is_core = estimate_neighbours(sums) >= need
    # No weight is above 1, so only the cells that owe it to the scaling need a count of their 5×5 cells.
    unsure = np.flatnonzero(is_core & (sums < need))
    counts = np.empty(len(unsure), np.int64)
    kernel = partial(kernels.count_in_reach, keys, records, _edges(2, "outer"), n_bands, unsure, counts)
    pool.map(kernel, pool.ranges(len(unsure), per_thread=1))
    is_core[unsure] = counts >= need
    return np.flatnonzero(is_core)


class CoreCells:
    """The core cells, with clusters numbered in the order of their first cells. Once made, it is only read."""

    def __init__(
        self, near: tuple[Keys, Keys], far: tuple[Keys, Keys], tiling: Tiling, min_samples: int, pool: ThreadPool
    ) -> None:
        (keys, records), (far_cells, far_records) = near, far
        self.tiling, self.n_bands, self.origin = tiling, tiling.n_bands, tiling.origin or (0, 0)
        self.far_keys = FarKeys(far_cells, self.origin) if len(far_cells) else None
        if self.far_keys is not None:
            far_keys = self.far_keys.of(far_cells)
            places = np.searchsorted(keys, far_keys)
            keys, records = np.insert(keys, places, far_keys), np.insert(records, places, far_records, axis=0)
        cells = find_cores(keys, records, self.n_bands, min_samples, pool)
        self.keys = with_sentinels(keys[cells])
        forest = Forest(np.arange(len(cells), dtype=np.uint32))
        link = partial(kernels.link_cells, self.keys, cells, records, _edges(2, "behind"), self.n_bands, forest.parent)
        pool.map(link, pool.ranges(len(cells)), "linking")
        self.numbers = forest.number(len(cells), pool)

    def label(self, chunk: Chunk, pool: ThreadPool) -> Array:
        if len(self.numbers) == 0:
            return np.full(chunk.n_rows, -1, np.intp)
        marks = np.empty(chunk.n_rows, np.uint32)
        self._mark(chunk.keys, chunk.starts, chunk.rows, marks, pool)
        if len(chunk.far_rows):
            marks.put(chunk.far_rows, NOISE)
            keys = (self.far_keys or FarKeys(NO_CELLS, self.origin)).of(chunk.far_cells)
            order = np.argsort(keys)[np.count_nonzero(keys < 0) :]
            self._mark(keys[order], np.arange(len(order) + 1, dtype=np.uint32), chunk.far_rows[order], marks, pool)
        return read_marks(marks, pool, want_cores=False)[0]

    def _mark(self, keys: Keys, starts: Rows, rows: Rows, marks: Marks, pool: ThreadPool) -> None:
        cores = self.keys, self.numbers, _edges(1, "outer"), self.n_bands
        kernel = partial(kernels.mark_points, keys, starts, rows, *cores, marks)
        pool.map(kernel, pool.ranges(len(starts) - 1), "borders")
