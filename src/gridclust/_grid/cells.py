"""The sorted grid hash: points in the order of their cells' keys."""

from __future__ import annotations

from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from .._core import hashing, sorting
from .._threads import Crew
from .._types import Floats, Keys, Rows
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


def hash_keys(points: Floats, frame: Frame) -> Keys:
    keys = np.empty(len(points), np.int64)
    hashing.hash_points(points, frame, keys, 0, len(points))
    return keys


def build_grid(points: Floats, frame: Frame, crew: Crew, with_boxes: bool = True) -> Grid:
    keys, rows, bucket_starts = _fill_buckets(points, frame, crew)
    groups = _group_buckets(bucket_starts, crew)
    counts = crew.map(partial(sorting.sort_buckets, keys, rows, bucket_starts), groups, "sorting")
    n_cells, n_inside = sum(counts), len(points)
    chunks = list(pairwise(accumulate(counts, initial=0)))
    cell_keys, starts = new_keys(n_cells), np.empty(n_cells + 1, np.uint32)
    starts[n_cells] = n_inside
    in_order = np.empty_like(points)
    boxes = np.empty((len(points) // CROWDED + 1, 2 * points.shape[1])) if with_boxes else NO_BOXES

    def fill(buckets: tuple[int, int], cells: tuple[int, int]) -> None:
        start, stop = bucket_starts[buckets[0]], bucket_starts[buckets[1]]
        sorting.list_cells(keys, cell_keys, starts, cells[0], start, stop)
        sorting.gather_points(points, rows, in_order, start, stop)
        if with_boxes:
            sorting.box_crowded_cells(in_order, starts, boxes, *cells, stop)

    crew.map(fill, zip(groups, chunks, strict=True), "gathering")
    if cell_keys[n_cells - 1] == frame.stray_key:
        n_cells -= 1
        n_inside, cell_keys[n_cells] = int(starts[n_cells]), SENTINEL
        chunks = [(first, min(last, n_cells)) for first, last in chunks if first < n_cells]
    cells = Cells(cell_keys[: n_cells + 4], starts, starts[1:], n_cells, in_order, boxes)
    return Grid(cells, rows[:n_inside], rows[n_inside:], chunks)


def _fill_buckets(points: Floats, frame: Frame, crew: Crew) -> tuple[Keys, Rows, Rows]:
    """Keys and rows, sorted into ranges of keys that each fit the cache."""
    n = len(points)
    if n < 4096:
        return hash_keys(points, frame), np.arange(n, dtype=np.uint32), np.array([0, n], np.uint32)
    # The ranges follow a sample, so that a few far points do not crowd the rest into one.
    sample = np.sort(hash_keys(np.ascontiguousarray(points[:: n // 256]), frame))
    low, high = int(sample[2]), int(sample[-3])
    shift = max(0, (high - low).bit_length() - min(12, (n // 1024).bit_length()))
    chunks = crew.ranges(n, 1 << 20, per_thread=2)
    keys, places = np.empty(n, np.int64), np.zeros((len(chunks), ((high - low) >> shift) + 2), np.uint32)
    jobs = [(counts, *chunk) for counts, chunk in zip(places, chunks, strict=True)]

    def count(counts: Rows, start: int, stop: int) -> None:
        hashing.hash_points(points, frame, keys, start, stop)
        sorting.count_buckets(keys, low, shift, counts, start, stop)

    crew.map(count, jobs, "hashing")
    bucket_starts = np.empty(places.shape[1] + 1, np.uint32)
    sorting.plan_buckets(places, bucket_starts)
    in_buckets, rows = np.empty(n, np.int64), np.empty(n, np.uint32)
    crew.map(partial(sorting.fill_buckets, keys, low, shift, in_buckets, rows), jobs)
    return in_buckets, rows, bucket_starts


def _group_buckets(bucket_starts: Rows, crew: Crew) -> list[tuple[int, int]]:
    chunks = crew.ranges(int(bucket_starts[-1]), per_thread=6)
    if len(chunks) == 1:
        return [(0, len(bucket_starts) - 1)]
    ends = bucket_starts.searchsorted(np.array([stop for _, stop in chunks], np.uint32)).tolist()
    return list(pairwise(dict.fromkeys([0, *ends])))
