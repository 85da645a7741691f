"""The grid itself: points in fixed point, in the order of their cells' keys."""

from __future__ import annotations

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._base.memory import empty_on_large_pages
from ..._base.threads import ThreadPool
from ..._base.types import Array, Floats, Keys, Rows
from ..._core.grid import sorting
from . import tuning
from .cells import SENTINEL
from .frame import Frame

PADDING = 32  # places after the last point that kernels may read


class Grid(NamedTuple):
    """See src/_core/grid/points.pxd. Each array goes on for PADDING places, and `keys` holds SENTINEL there."""

    keys: Keys
    x: Rows
    y: Array
    z: Array  # with two axes, y again
    rows: Rows  # the input row of each point
    size: int
    exact: Floats  # the input, for the pairs that fixed point cannot decide
    frame: Frame
    exact_in_degrees: bool | None = None  # unless it is None, `exact` holds latitudes and longitudes
    timed_places: Floats | None = None  # by row, with the time in the last of three columns
    groups: Rows | None = None  # by row

    @classmethod
    def empty(cls, size: int, exact: Floats, frame: Frame) -> Grid:
        """All arrays share one allocation, so that it gets large pages sooner."""
        n, has_z = size + PADDING, len(frame.columns) == 3
        memory = empty_on_large_pages((10 if has_z else 9) * n, np.int16)
        keys, x, rows = memory[: 4 * n], memory[4 * n : 6 * n], memory[6 * n : 8 * n]
        y, z = memory[8 * n : 9 * n], memory[-n:]
        return cls(keys.view(np.int64), x.view(np.uint32), y, z, rows.view(np.uint32), size, exact, frame)

    def empty_like(self, size: int) -> Grid:
        """For some of these points."""
        empty = Grid.empty(size, self.exact, self.frame)
        return empty._replace(
            exact_in_degrees=self.exact_in_degrees, timed_places=self.timed_places, groups=self.groups
        )

    def ended_at(self, size: int) -> Grid:
        """The first points alone, ready to be searched. This overwrites the keys that follow them."""
        self.keys[size : size + PADDING] = SENTINEL
        return self._replace(size=size)


def build_grid(
    places: Floats, frame: Frame, pool: ThreadPool, exact: Floats | None = None, groups: Rows | None = None
) -> tuple[Grid, Rows]:
    """The grid of these places, and the stray rows in order. If on a chart or timed, `exact` holds the points."""
    n_rows, batch_size = len(places), tuning.ROWS_A_BATCH
    n_buckets, n_batches = tuning.count_buckets(n_rows), -(-n_rows // batch_size)
    records = empty_on_large_pages(2 * n_rows, np.int64).reshape(n_rows, 2)
    piece_starts = np.empty((n_batches, n_buckets + 1), np.uint16)
    group = partial(
        sorting.group_by_bucket, places, groups, frame, batch_size, *_cut_buckets(places, groups, frame, n_buckets)
    )
    pool.map(partial(group, records, piece_starts), pool.ranges(n_batches, 32, per_thread=2), "hashing")
    bucket_starts = piece_starts.sum(axis=0, dtype=np.int64)
    grid = Grid.empty(n_rows, places if exact is None else exact, frame)
    if frame.time_scale or groups is not None:
        grid = grid._replace(timed_places=places if frame.time_scale else None, groups=groups)
    sort = partial(sorting.sort_buckets, records, batch_size, piece_starts, bucket_starts, grid)
    pool.map(sort, _share_buckets(bucket_starts, pool), "sorting")
    n_inside = n_rows if frame.holds_all else int(grid.keys[:n_rows].searchsorted(frame.stray_key))
    return grid.ended_at(n_inside), np.sort(grid.rows[n_inside:n_rows])


def _cut_buckets(places: Floats, groups: Rows | None, frame: Frame, n_buckets: int) -> tuple[int, int, Array]:
    """Ranges of keys that hold about equal numbers of points: a key's bucket is table[(key - low) >> shift]."""
    if n_buckets == 1:
        return 0, 0, np.zeros(1, np.uint16)
    step = tuning.SAMPLED_A_BUCKET
    sampled = slice(None, None, max(1, len(places) // (step * n_buckets)))
    sample = sorting.find_keys(places[sampled].copy(), frame, None if groups is None else groups[sampled].copy())
    cuts = np.sort(sample)[::step][1:n_buckets]
    cuts[cuts == frame.stray_key] = cuts[cuts != frame.stray_key].max(initial=0)  # which would make the table coarse
    low, high = int(cuts[0]), int(cuts[-1])
    shift = max(0, (high - low).bit_length() - (tuning.TABLE_ENTRIES_A_BUCKET * n_buckets).bit_length())
    return low, shift, np.bincount(((cuts - low) >> shift) + 1).cumsum(dtype=np.uint16)


def _share_buckets(bucket_starts: Keys, pool: ThreadPool) -> list[tuple[int, int]]:
    """Ranges of buckets with about equal numbers of points."""
    chunks = pool.ranges(int(bucket_starts[-1]))
    if len(chunks) == 1:
        return [(0, len(bucket_starts) - 1)]
    ends = bucket_starts.searchsorted([stop for _, stop in chunks]).tolist()
    return list(pairwise(dict.fromkeys([0, *ends])))
