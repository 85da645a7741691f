"""From items in any order to cells in the order of their keys: see src/_core/template/sorting.pyx."""

from __future__ import annotations

from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from .._base.threads import LARGEST_PASS_CHUNK, ThreadPool
from .._base.types import Keys, Rows
from .._core.template import sorting
from .._routes.grid.cells import new_keys
from .tuning import ITEMS_A_BUCKET, SAMPLES_A_BUCKET


class SortedCells(NamedTuple):
    """Cell c has keys[c] and records[c], and is made of the items sources[starts[c]:starts[c + 1]]."""

    keys: Keys  # followed by sentinels
    records: Keys
    starts: Rows
    sources: Rows


def sort_into_cells(items: Keys, subtotals: Keys | None, pool: ThreadPool) -> SortedCells:
    """`subtotals` holds the record of each item, unless they are points. This uses the items up."""
    n_buckets = min(len(items) // ITEMS_A_BUCKET, sorting.MOST_BUCKETS)
    if n_buckets > 1:
        items, bucket_starts = _deal(items, n_buckets, pool)
        groups = pool.ranges(n_buckets, max(1, LARGEST_PASS_CHUNK * n_buckets // len(items)))
    else:
        bucket_starts, groups = np.array([0, len(items)], np.int64), [(0, 1)]
    sizes = pool.map(partial(sorting.sort_buckets, items, bucket_starts), groups, "sorting")
    *first_cells, n_cells = accumulate(sizes, initial=0)
    keys, records = new_keys(n_cells), np.empty((n_cells, 3), np.int64)
    starts, sources = np.empty(n_cells + 1, np.uint32), np.empty(len(items), np.uint32)
    starts[0] = 0
    parts = [
        (cell, bucket_starts[first], bucket_starts[last])
        for cell, (first, last) in zip(first_cells, groups, strict=True)
    ]
    pool.map(partial(sorting.list_cells, items, subtotals, keys, records, starts[1:], sources), parts)
    return SortedCells(keys, records, starts, sources)


def _deal(items: Keys, n_buckets: int, pool: ThreadPool) -> tuple[Keys, Keys]:
    """The items by bucket, and where each bucket starts. A sample cuts the keys into buckets of about equal sizes."""
    sample = np.sort(items[:: max(1, len(items) // (SAMPLES_A_BUCKET * n_buckets)), 0])
    cuts = sample[np.arange(1, n_buckets) * len(sample) // n_buckets]
    chunks = pool.ranges(len(items), LARGEST_PASS_CHUNK, per_thread=1)
    buckets, counts = np.empty(len(items), np.uint8), np.zeros((len(chunks), n_buckets), np.int64)
    choose = partial(sorting.choose_buckets, items, cuts, buckets)
    pool.map(choose, [(row, *chunk) for row, chunk in zip(counts, chunks, strict=True)])
    # Within a bucket, each chunk writes after the chunks before it.
    bucket_starts = np.append(0, counts.sum(axis=0).cumsum())
    firsts = bucket_starts[:-1] + counts.cumsum(axis=0) - counts
    dealt = np.empty_like(items)
    fill = partial(sorting.fill_buckets, items, buckets, dealt)
    pool.map(fill, [(row, *chunk) for row, chunk in zip(firsts, chunks, strict=True)])
    return dealt, bucket_starts
