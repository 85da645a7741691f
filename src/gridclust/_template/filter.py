"""From counts to clusters: the four templates, core cells, links and borders."""

from __future__ import annotations

import math
from functools import cache, partial

import numpy as np

from .._base.threads import ThreadPool
from .._base.types import Array, Floats, Keys
from .._core.template import density, linking
from .._core.template.labels import label_cells
from .._routes.grid.cells import with_sentinels
from .._stages.numbering import Forest
from .chunks import Chunk
from .far import NO_CELLS, FarKeys
from .tiling import Tiling

STRIPS = 500  # across a cell, to integrate the templates


@cache
def derive_templates() -> Floats:
    """[upper half?, right half?, row, column]: the share of each cell within eps of that quadrant's centre."""
    # In units of cells, eps is 2. The disc is cut into thin strips, and each strip's chord is clipped to each cell.
    lows = np.arange(3) - 1.75  # the cells' lower edges, from the centre of the upper right quadrant of the middle one
    across = lows[0] + (np.arange(3 * STRIPS) + 0.5) / STRIPS
    half_chords = np.sqrt(4 - across**2)[:, None]
    covered = np.minimum(lows + 1, half_chords) - np.maximum(lows, -half_chords)
    shares = covered.clip(0).reshape(3, STRIPS, 3).mean(axis=1)
    shares = np.round((shares + shares.T) / 2 * 2**20) / 2**20  # so that sums are exact, in any order
    return np.array([[shares[::-1, ::-1], shares[::-1]], [shares[:, ::-1], shares]])


def aggregate(keys: Keys, records: Keys, n_bands: int, pool: ThreadPool) -> Floats:
    """For each cell, the sum of the 3×3 counts round it, weighted by the template of its centroid's quadrant."""
    sums = np.empty(len(records))
    kernel = partial(density.aggregate, keys, records, n_bands, derive_templates(), sums)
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
    by_scaling = np.flatnonzero(is_core & (sums < need))
    counts = np.empty(len(by_scaling), np.int64)
    kernel = partial(density.count_in_reach, keys, records, n_bands, by_scaling, counts)
    pool.map(kernel, pool.ranges(len(by_scaling), per_thread=1))
    is_core[by_scaling] = counts >= need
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
        link = partial(linking.link_cells, self.keys, cells, records, self.n_bands, forest.parent)
        pool.map(link, pool.ranges(len(cells)), "linking")
        self.numbers = forest.number(len(cells), pool)

    def label(self, chunk: Chunk, pool: ThreadPool) -> Array:
        if len(self.numbers) == 0:
            return np.full(chunk.n_rows, -1, np.intp)
        labels = chunk.spread(self._label_cells(chunk.keys[: chunk.n_cells], pool), pool)
        if len(chunk.far_rows):
            keys = (self.far_keys or FarKeys(NO_CELLS, self.origin)).of(chunk.far_cells)
            order = np.argsort(keys)[np.count_nonzero(keys < 0) :]
            labels.put(chunk.far_rows[order], self._label_cells(keys[order], pool))
        return labels

    def _label_cells(self, keys: Keys, pool: ThreadPool) -> Array:
        labels = np.empty(len(keys), np.int32)
        kernel = partial(label_cells, keys, self.keys, self.numbers, self.n_bands, labels)
        pool.map(kernel, pool.ranges(len(keys)), "borders")
        return labels
