"""From links to cluster numbers, and from marks to labels."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from .._base.memory import empty_on_large_pages
from .._base.threads import QUICK, SERIAL, ThreadPool
from .._base.types import BORDER, NOISE, Array, Flags, Marks, Rows
from .._core.stages import numbering


class Forest:
    """Sets of core points, or of cells of them, that kernels join through `parent`."""

    def __init__(self, first_rows: Rows, parent: Rows | None = None) -> None:
        """`first_rows` holds each node's lowest core row, or NOISE if it has none."""
        self.first_rows = first_rows
        self.parent = np.arange(len(first_rows), dtype=np.uint32) if parent is None else parent

    @classmethod
    def of_points(cls, rows: Rows, is_core: Flags, pool: ThreadPool) -> Forest:
        forest = cls(np.empty_like(rows), np.empty_like(rows))
        pool.over(len(rows), numbering.start_forest, rows, is_core, forest.parent, forest.first_rows)
        return forest

    def number(self, n_rows: int, pool: ThreadPool) -> Marks:
        """The cluster number of each node, or NOISE. This uses the forest up."""
        numbers = self.first_rows
        if len(numbers):
            roots = pool.over(len(numbers), numbering.raise_first_rows, self.parent, numbers)
            numbering.rank_roots(np.concatenate(roots), numbers, n_rows)
            pool.over(len(numbers), numbering.spread_numbers, self.parent, numbers)
        return numbers


def unsort(marks: Marks, rows: Rows, n_rows: int, pool: ThreadPool) -> Marks:
    """Put marks in the order of the input. Rows that have none are noise."""
    out = blank_marks(n_rows, len(rows))
    pool.over(len(rows), numbering.scatter_marks, marks, rows, out)
    return out


def blank_marks(n_rows: int, n_to_write: int) -> Marks:
    marks = empty_on_large_pages(n_rows, np.uint32)
    if n_to_write < n_rows:
        marks.fill(NOISE)
    return marks


def merge_apart(marks: Marks, other_rows: Rows, other_marks: Marks, pool: ThreadPool) -> Marks:
    """Fill in rows that were clustered on their own, out of reach of the rest, and number all clusters as one."""
    theirs = other_rows.take(numbering.find_first_rows(other_marks))
    if len(theirs):
        ours = numbering.find_first_rows(marks)
        first_rows = np.concatenate([ours, theirs])
        numbers = Forest(first_rows).number(len(marks), pool)
        pool.over(len(marks), numbering.renumber, marks, numbers[: len(ours)])
        numbering.renumber(other_marks, numbers[len(ours) :], 0, len(other_marks))
        marks.put(other_rows, other_marks)
    return marks


def read_marks(marks: Marks, pool: ThreadPool, want_cores: bool = True) -> tuple[Array, Array]:
    """The labels and the core rows."""
    labels = empty_on_large_pages(len(marks), np.intp)
    chunks: Sequence[tuple[int, int]] = (pool if len(marks) > QUICK else SERIAL).ranges(
        len(marks), 1 << 20, per_thread=1
    )
    counts = pool.map(lambda start, stop: numbering.write_labels(marks, labels, start, stop), chunks)
    if not want_cores:
        return labels, labels[:0]
    core_rows = empty_on_large_pages(sum(counts), np.intp)
    parts = zip(chunks, accumulate(counts), counts, strict=True)
    pool.map(numbering.list_core_rows, [(marks, core_rows[end - n : end], start) for (start, _), end, n in parts])
    return labels, core_rows


def is_core(marks: Marks) -> Array:
    return marks < BORDER
