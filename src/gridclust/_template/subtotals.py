"""Adding up crowded rows by tile, so that little is left to sort: see src/_core/template/subtotals.pyx."""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from .._base.threads import LARGEST_PASS_CHUNK, ThreadPool
from .._base.types import Floats, Keys, Rows
from .._core.template.subtotals import SLOTS_A_TILE, Tiles, count_tiles
from .tiling import Tiling
from .tuning import (
    FEWEST_FOR_TILES,
    MOST_TILES_IN_SAMPLE,
    ROWS_A_TILE,
    SAMPLE_STEP,
    STRETCH,
    TILES_A_SAMPLED_TILE,
    TILES_IN_CACHE,
)

MOST_SLOTS = 2**30  # well within what a uint32 numbers and a Vector holds


class Subtotals(NamedTuple):
    """Subtotal s has items[s] and records[s], and is of some of the rows that went to slots[s]."""

    items: Keys
    records: Keys
    slots: Rows
    slot_of_row: Rows
    n_slots: int


def add_up_by_tile(table: Floats, tiling: Tiling, pool: ThreadPool) -> Subtotals | None:
    """None if the rows are too few or too sparse for tiles to pay."""
    if len(table) < FEWEST_FOR_TILES:
        return None
    sample = table[::SAMPLE_STEP]
    n_sampled_tiles = count_tiles(tiling.placer(), sample)
    if n_sampled_tiles > MOST_TILES_IN_SAMPLE * len(sample):
        return None
    if n_sampled_tiles > TILES_IN_CACHE and _are_scattered(table, tiling):
        return None

    # Each thread takes one range of the rows. It may meet every tile, so the ranges must not be too short.
    expected_tiles = TILES_A_SAMPLED_TILE * n_sampled_tiles
    n_parts = max(1, min(pool.n_threads, len(table) // (ROWS_A_TILE * expected_tiles)))
    ranges = list(pairwise(len(table) * k // n_parts for k in range(n_parts + 1)))
    most_tiles = min(len(table) // ROWS_A_TILE, MOST_SLOTS // SLOTS_A_TILE) // n_parts
    slot_of_row = np.empty(len(table), np.uint32)

    def add_up(part: Tiles, rows: tuple[int, int]) -> bool:
        for start in range(*rows, LARGEST_PASS_CHUNK):
            pool.poll()
            if not part.add(table, slot_of_row, start, min(start + LARGEST_PASS_CHUNK, rows[1])):
                return False
        return True

    parts = [Tiles(tiling.placer(), min(expected_tiles, most_tiles), most_tiles) for _ in ranges]
    if not all(pool.map(add_up, zip(parts, ranges, strict=True), "counting")):
        return None
    return _gather(parts, ranges, slot_of_row, pool)


def _are_scattered(table: Floats, tiling: Tiling) -> bool:
    """Whether most rows of a stretch from the middle lie in a tile of their own."""
    stretch = table[len(table) // 2 :][:STRETCH]
    return 2 * count_tiles(tiling.placer(), stretch) > len(stretch)


def _gather(parts: list[Tiles], ranges: list[tuple[int, int]], slot_of_row: Rows, pool: ThreadPool) -> Subtotals:
    """The subtotals of all the threads, with each thread's slots numbered after those of the one before."""
    *firsts, size = accumulate((part.n_subtotals for part in parts), initial=0)
    *first_slots, n_slots = accumulate((part.n_slots for part in parts), initial=0)
    items, records, slots = np.empty((size, 2), np.int64), np.empty((size, 3), np.int64), np.empty(size, np.uint32)

    def gather(part: Tiles, rows: tuple[int, int], first: int, first_slot: int) -> None:
        part.write(items, records, slots, first, first_slot)
        if first_slot:
            slot_of_row[slice(*rows)] += np.uint32(first_slot)

    pool.map(gather, zip(parts, ranges, firsts, first_slots, strict=True))
    return Subtotals(items, records, slots, slot_of_row, n_slots)
