"""The sorted grid hash: points in the order of their cells' keys."""

from __future__ import annotations

from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ..._base.threads import SERIAL, ThreadPool
from ..._base.types import Floats, Keys, Rows
from ..._core.grid import hashing, sorting
from .frame import Frame

CROWDED = 16  # as in src/_core/cells.pxd
SENTINEL = 2**63 - 1
NO_BOXES = np.empty((1, 6))


class Cells(NamedTuple):
    """Cell c has keys[c], and holds points[starts[c]:stops[c]]."""

    keys: Keys
    starts: Rows
    stops: Rows
    size: int
    points: Floats
    boxes: Floats


class Grid(NamedTuple):
    cells: Cells
    rows: Rows  # the input row of each sorted point
    strays: Rows  # the rows outside the frame
    chunks: list[tuple[int, int]]  # ranges of cells that hold about equal numbers of points


def new_keys(n_cells: int) -> Keys:
    keys = np.empty(n_cells + 4, np.int64)
    keys[n_cells:] = SENTINEL
    return keys


def with_sentinels(bare_keys: Keys) -> Keys:
    keys = new_keys(len(bare_keys))
    keys[: len(bare_keys)] = bare_keys
    return keys


def hash_keys(points: Floats, frame: Frame) -> Keys:
    keys = np.empty(len(points), np.int64)
    if len(points):
        hashing.hash_points(points, frame, keys)
    return keys


def build_grid(points: Floats, frame: Frame, pool: ThreadPool, with_boxes: bool = True) -> Grid:
    in_order, rows, bucket_starts = _fill_buckets(points, frame, pool)
    boxes = np.empty((len(points) // CROWDED + 1, 2 * points.shape[1])) if with_boxes else None
    sort = partial(sorting.sort_buckets, in_order, rows, frame, boxes, bucket_starts)
    parts = pool.map(sort, _group_buckets(bucket_starts, pool), "sorting")
    chunks = list(pairwise(accumulate([len(keys) for keys, _ in parts], initial=0)))
    n_cells, n_inside = chunks[-1][1], len(points)
    keys, starts = new_keys(n_cells), np.empty(n_cells + 1, np.uint32)
    starts[n_cells] = n_inside

    def store(part: tuple[Keys, Rows], chunk: tuple[int, int]) -> None:
        keys[chunk[0] : chunk[1]], starts[chunk[0] : chunk[1]] = part

    (pool if n_cells > 200_000 else SERIAL).map(store, zip(parts, chunks, strict=True))
    if keys[n_cells - 1] == frame.stray_key:
        n_cells -= 1
        n_inside, keys[n_cells] = int(starts[n_cells]), SENTINEL
        chunks = [(first, min(last, n_cells)) for first, last in chunks if first < n_cells]
    cells = Cells(keys[: n_cells + 4], starts, starts[1:], n_cells, in_order, NO_BOXES if boxes is None else boxes)
    return Grid(cells, rows[:n_inside], rows[n_inside:], chunks)


def _fill_buckets(points: Floats, frame: Frame, pool: ThreadPool) -> tuple[Floats, Rows, Rows]:
    """Points and rows, dealt into ranges of keys that each fit the cache.

    Writing to more than about 128 places at once misses the TLB, so the ranges are few, and cut to equal sizes.
    """
    n = len(points)
    if n < 25_000:
        return points.copy(), np.arange(n, dtype=np.uint32), np.array([0, n], np.uint32)
    n_buckets = min(n // 6000, max(100, n >> 17), 1024)
    sample = np.sort(hash_keys(np.ascontiguousarray(points[:: n // (16 * n_buckets)]), frame))
    cuts = sample[16::16][: n_buckets - 1]
    low, high = int(cuts[0]), int(cuts[-1])
    shift = max(0, (high - low).bit_length() - (4 * n_buckets).bit_length() - 4)
    table = np.bincount(((cuts - low) >> shift) + 1).cumsum()
    buckets, chunks = np.empty(n, np.uint16), pool.ranges(n, 1 << 20, per_thread=1 + (n > 500_000))
    places = np.zeros((len(chunks), n_buckets), np.uint32)
    jobs = [(counts, *chunk) for counts, chunk in zip(places, chunks, strict=True)]
    choose = partial(sorting.choose_buckets, points, frame, low, shift, table.astype(np.uint16), buckets)
    pool.map(choose, jobs, "hashing")
    bucket_starts = np.empty(n_buckets + 1, np.uint32)
    sorting.plan_buckets(places, bucket_starts)
    dealt, rows = np.empty_like(points), np.empty(n, np.uint32)
    pool.map(partial(sorting.fill_buckets, points, buckets, dealt, rows), jobs)
    return dealt, rows, bucket_starts


def _group_buckets(bucket_starts: Rows, pool: ThreadPool) -> list[tuple[int, int]]:
    chunks = pool.ranges(int(bucket_starts[-1]), per_thread=min(6, 2 + int(bucket_starts[-1]) // 150_000))
    if len(chunks) == 1:
        return [(0, len(bucket_starts) - 1)]
    ends = bucket_starts.searchsorted(np.array([stop for _, stop in chunks], np.uint32)).tolist()
    return list(pairwise(dict.fromkeys([0, *ends])))
