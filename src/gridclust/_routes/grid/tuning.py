"""The grid's thresholds. None changes a label. Each names the benchmark table that sets it."""

from __future__ import annotations

import math
from typing import NamedTuple

# A fit of fewer rows is mostly Python, and the k-d tree takes fewer steps of that (`every_call`).
LEAST_ROWS = 300

# The sort (`peers`). A bucket's records and its counts of digits should fit the cache.
ROWS_A_BATCH = 32_261  # below 2**16. At a power of two, the pieces of a bucket would evict each other from the cache.
ROWS_IN_ONE_BUCKET = 30_000
ROWS_A_BUCKET = 8_000
MOST_BUCKETS = 2048
SAMPLED_A_BUCKET = 8
TABLE_ENTRIES_A_BUCKET = 64

# Above so many points in one cell, halving its box beats measuring every pair (`hard`). It is at least a block, 8.
CROWD = 128

# Up to so many pairs of neighbours a point, by the number of axes, listing them is fastest (`peers`). A sample decides
# that, and the list may then be so many times as long. At 8 bytes a pair, this bounds the memory (`memory`).
PAIRS_A_POINT = {2: 2.5, 3: 5.0}
PAIRS_MARGIN = 1.1
SPARE_BUDGET = 2_000_000  # more pairs, which spare a fit of middle size a second start; at most as many again
CHUNK_MARGIN = 4
MOST_STRETCHES = 24  # of the grid, in the sample
STRETCH = 32  # points
SPARE_PAIRS = 16_384  # of room for a chunk
LEAST_ROWS_TO_LIST = 20_000

# So many new points are first looked up by their cells, if most core points have so many more in theirs
# (`gain_predict`).
LEAST_ROWS_TO_LOOK_UP = 20_000
CELL_TO_LOOK_UP = 8
CORES_A_ROW_LOOKED_UP = 8  # at most
CORES_SAMPLED = 256

# The first rows, which must be whole numbers for the rest to be looked at (`gain_hard`).
ROWS_TRIED_FOR_WHOLE = 16

# From so many rows, it pays to look for piles of fill values and give them a grid of their own (`hard`).
LEAST_ROWS_TO_PART = 50_000

# Below so many rows, a chart of the sphere costs more to make than it saves (`every_call`).
LEAST_ROWS_TO_CHART = 6_000
LEAST_ROWS_TO_CHART_A_BOX = 2_000  # if one small box holds them all
LEAST_TIMED_ROWS_TO_CHART = 2_000  # without a chart, those go to the tree
LEAST_ROWS_AS_ANGLES = 50_000  # and below so many, it is faster to store the unit vectors (`tracks`)

# The load is the number of neighbours that an undecided point has to find. Each entry is the most load, the strips to
# an eps, and how often cells are halved along x. Thinner strips decide more by counts, but add rows to the stencil
# (`peers`, `other_sizes`, `hard`).
STRIPS_BY_LOAD = {
    2: [(40, 1, 0), (150, 2, 1), (600, 4, 0), (3_000, 8, 0), (15_000, 16, 0), (math.inf, 32, 0)],
    3: [(150, 1, 0), (2_000, 2, 1), (math.inf, 4, 0)],
}


class Counting(NamedTuple):
    """For src/_core/grid/counting.pyx (`peers`)."""

    n_beside: int  # points on each side of a block that are tried before the stencil; 0 for none
    long_range: int  # candidates for each open point, from which the points are measured one by one
    crowd: int


class CountingIds(NamedTuple):
    """For src/_core/grid/counting_ids.pyx (`keywords`)."""

    long_ranges: int = 512  # candidates times blocks, above which the candidates are thinned first
    most_of_an_id: int = 255  # among the thinned; it must fit a byte
    most_passes: int = 16  # over all candidates of a group, before its other points are left to the tree


COUNTING_IDS = CountingIds()


def count_buckets(n_rows: int) -> int:
    return 1 if n_rows <= ROWS_IN_ONE_BUCKET else min(n_rows // ROWS_A_BUCKET, MOST_BUCKETS)


def tune_counting(rows_needed: float, has_weights: bool, n_strips: int) -> Counting:
    n_beside = 0 if has_weights or n_strips > 1 or rows_needed > 100 else max(1, int(rows_needed / 2))
    return Counting(n_beside, 32, CROWD)
