"""The groups of rows in batches: a large group on its own, and small ones many at a time."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from ..._base.types import Array, Floats
from ..._core.template.sorting import group_rows
from .problem import take_rows

# Given a batch's table, its asked rows, and its groups numbered from 0; or None for those if there is just one.
Measure = Callable[[Any, Array, Array | None], Floats]


def measure_in_batches(
    measure: Measure,
    table: Any,
    asked: Array,
    k: int,
    groups: Array,
    limits: tuple[int, int],
    apart: Array | None = None,
) -> Floats:
    """The k-distances of table[asked], which are infinite in a group of fewer than k rows.

    `limits` are the size from which a group is measured alone, and about the rows of a batch of smaller ones. The
    groups of the rows `apart` are measured alone too.
    """
    (least_alone, batch_rows), sizes = limits, np.bincount(groups)
    is_needed, is_alone = np.zeros(len(sizes), bool), sizes >= least_alone
    is_needed[groups.take(asked)] = True
    is_needed &= sizes >= k
    if apart is not None:
        is_alone[groups.take(apart)] = True
    small, large = np.flatnonzero(is_needed & ~is_alone), np.flatnonzero(is_needed & is_alone)

    # The needed groups get new numbers, the small ones first, and the rows are sorted by those.
    n_needed, numbers = len(small) + len(large), np.full(len(sizes), -1, np.intp)
    numbers[np.concatenate([small, large])] = np.arange(n_needed)
    starts, order = np.zeros(n_needed + 1, np.uint32), np.empty(sizes[is_needed].sum(), np.uint32)
    group_rows(numbers.take(groups), starts, order)
    firsts = np.flatnonzero(np.diff((starts[: len(small)] // batch_rows).astype(np.int64), prepend=-1))

    distances, is_asked = np.full(len(groups), np.inf), np.zeros(len(groups), bool)
    is_asked[asked] = True
    for first, stop in pairwise([*firsts.tolist(), *range(len(small), n_needed + 1)]):
        rows = order[starts[first] : starts[stop]]
        own_groups = np.arange(stop - first).repeat(np.diff(starts[first : stop + 1])) if stop - first > 1 else None
        own_asked = np.flatnonzero(is_asked.take(rows))
        distances[rows.take(own_asked)] = measure(take_rows(table, rows), own_asked, own_groups)
    return distances.take(asked)
