"""DBSCAN on pairs of neighbours: all at once where they are few, else as they stream by."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from .._base.threads import ThreadPool
from .._base.types import NOISE, Marks, Rows
from .._core.stages import pairs as kernels
from .._core.stages.ids import IdCounter
from .density import Density, Tally
from .numbering import Forest

# The pairs that a streamed fit keeps between its stages (the table `routes`): min_samples for each row, within limits.
LEAST_BUDGET = 1 << 22
LEAST_A_ROW, MOST_A_ROW = 32, 512
ROWS_A_PAIR = 8  # a part with a pair for so many rows pays for a look at every row's count


class PairFinder(Protocol):
    """Finds neighbours among the points that it was made with, in parts of bounded size."""

    def own_pairs(self, pool: ThreadPool) -> Iterator[Rows]:
        """Each pair of different points once."""

    def pairs_with(self, queries: Any, pool: ThreadPool) -> Iterator[Rows]:
        """The pairs (query, point)."""


def cluster_listed(
    parts: Sequence[Rows],
    owned: Sequence[tuple[int, int]],
    rows: Rows,
    n_rows: int,
    density: Density,
    pool: ThreadPool,
    copies: Rows | None = None,
) -> Marks:
    """Mark the points from all their pairs, which this overwrites.

    Each pair comes once. Its first end lies in its part's range, and its second after it. A thread counts and links
    within its own range, and then come the few pairs that reach beyond it.

    `copies` are pairs of a point that only stands for another, and that other. They share their state and cluster.
    """
    n_within: list[int] = []

    def count(tally: Tally) -> None:
        sums = np.zeros(len(rows), np.int64)
        jobs = [(part, tally.weights, sums, *bounds) for part, bounds in zip(parts, owned, strict=True)]
        n_within[:] = pool.map(kernels.add_neighbours, jobs, "counting")
        for part, (_, stop), n in zip(parts, owned, n_within, strict=True):
            kernels.add_neighbours(part[n:], tally.weights, sums, stop, len(rows))
        pool.over(len(rows), kernels.judge_sums, tally, sums, True)

    is_core = density.find_cores(rows, count, pool)
    if copies is not None:
        is_core[copies[:, 0]] = is_core[copies[:, 1]]
    forest = Forest.of_points(rows, is_core, pool)

    def link(pairs: Rows, is_shared: bool) -> Rows:
        return pairs[: kernels.link_pairs(pairs, is_core, forest.parent, True, is_shared)]

    def link_within(part: Rows, n: int, bounds: tuple[int, int]) -> Rows:
        kernels.hook_pairs(part[:n], is_core, forest.parent, *bounds)
        return link(part[:n], False)

    within = pool.map(link_within, zip(parts, n_within, owned, strict=True), "linking")
    beyond = pool.map(link, [(part[n:], True) for part, n in zip(parts, n_within, strict=True)])
    if copies is not None:
        link(copies, False)
    marks = forest.number(n_rows, pool)
    pool.map(kernels.attach_pairs, [(pairs, marks, marks) for pairs in within], "borders")
    pool.map(kernels.attach_pairs, [(pairs, marks, marks, True) for pairs in beyond])
    return marks


def cluster_streamed(finder: PairFinder, n_rows: int, density: Density, pool: ThreadPool) -> Marks:
    """Mark all rows in one pass over their pairs, in memory that does not depend on eps.

    A pair is joined and dropped once both ends have counted enough. Every pair that stays has raised a count that
    was below min_samples, so they are few. If ids, odd weights or a huge min_samples make them many, they are found
    again.
    """
    rows = np.arange(n_rows, dtype=np.uint32)
    parent = rows.copy()
    budget = max(LEAST_BUDGET, n_rows * int(min(max(LEAST_A_ROW, density.rows_needed), MOST_A_ROW)))
    kept: list[Rows] | None = []

    def count(tally: Tally) -> None:
        nonlocal kept
        sums, n_kept = np.zeros(n_rows, np.int64), 0
        # A row with this sum is core, even if all the negative weight is still to come.
        enough = tally.need + tally.slack - (0 if tally.weights is None else int(tally.weights.clip(max=0).sum()))
        counter = None if tally.ids is None else IdCounter(tally.ids, tally.need, sums)
        for pairs in finder.own_pairs(pool):
            if counter is None:
                kernels.add_neighbours(pairs, tally.weights, sums, 0, n_rows)
            else:
                counter.add_pairs(pairs)
            if tally.fresh and kept is not None:
                if len(pairs) > n_rows // ROWS_A_PAIR:
                    pairs = pairs[: kernels.link_pairs(pairs, (sums >= enough).view(np.uint8), parent, False)]
                kept.append(pairs.copy())
                n_kept += len(pairs)
                kept = kept if n_kept <= budget else None
        kernels.judge_sums(tally, sums, counter is None, 0, n_rows)

    is_core = density.find_cores(rows, count, pool)
    borders = []
    for pairs in finder.own_pairs(pool) if kept is None else kept:
        n_borders = kernels.link_pairs(pairs, is_core, parent)
        if kept is not None:
            borders.append(pairs[:n_borders])
    marks = Forest(np.where(is_core, rows, NOISE), parent).number(n_rows, pool)
    if kept is None:  # all is joined by now, so link_pairs serves only to pick the border pairs
        again = finder.own_pairs(pool)
        return attach_all((pairs[: kernels.link_pairs(pairs, is_core, rows)] for pairs in again), marks, marks)
    return attach_all(borders, marks, marks)


def attach_all(parts: Iterable[Rows], numbers: Marks, marks: Marks) -> Marks:
    for pairs in parts:
        kernels.attach_pairs(pairs, numbers, marks)
    return marks
