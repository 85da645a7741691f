"""Equal rows, merged into one row that has their weight, so that a search meets each only once.

Equal rows are neighbours of each other and of the same other rows, so they get the same mark. With times, groups or
ids, those must be equal too. The merged rows keep the
order of their first copies, and so the clusters keep their numbers.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._base.digests import digest_with_tags
from .._base.threads import ThreadPool
from .._base.types import Array, Flags, Floats, Marks, Rows
from .._core.common.sampling import draw_rows
from .._core.duplicates import group_digests
from .._stages.density import Density, Tally
from .._stages.scope import Scope
from . import tuning


class EqualRows(NamedTuple):
    distinct: Any  # one row of each group
    firsts: Rows  # the first row of each group, ascending
    groups: Rows  # the group of each row


def find_equal_rows(points: Any, tags: Sequence[Array] = ()) -> EqualRows | None:
    """The groups of equal rows in an array or a CSR matrix, or None if too few rows are equal for merging to pay.

    `tags` are further columns.
    """
    n_rows = points.shape[0]
    if n_rows < tuning.LEAST_ROWS_TO_MERGE:
        return None
    # In a sample of this size, some 32 pairs are equal for each copy that the average row has.
    drawn = draw_rows(n_rows, 8 * math.isqrt(n_rows))
    sampled, _ = _group(points[drawn], [tag.take(drawn) for tag in tags])
    sizes = np.bincount(sampled)
    if np.count_nonzero(sizes > 1) < tuning.LEAST_REPEATED and len(sizes) > tuning.MOST_DISTINCT * len(sampled):
        return None
    groups, firsts = _group(points, tags)
    if len(firsts) > tuning.MOST_DISTINCT * n_rows:
        return None
    equal = EqualRows(points[firsts], firsts, groups)
    have_equal_tags = all(np.array_equal(tag, tag.take(firsts).take(groups)) for tag in tags)
    return equal if have_equal_tags and _are_equal(points, equal) else None


def _group(points: Any, tags: Sequence[Array]) -> tuple[Rows, Rows]:
    groups, firsts = np.empty(points.shape[0], np.uint32), np.empty(points.shape[0], np.uint32)
    digests = digest_with_tags(points, tags)
    return groups, firsts[: group_digests(digests, groups, firsts, len(groups) // 2)]


def _are_equal(points: Any, equal: EqualRows) -> bool:
    """False if two different rows have the same digest."""
    if sparse.issparse(points):
        return (points != equal.distinct[equal.groups]).nnz == 0
    step = 1 + (1 << 16) // points.shape[1]
    blocks = (slice(start, start + step) for start in range(0, len(points), step))
    return all(np.array_equal(points[block], equal.distinct.take(equal.groups[block], axis=0)) for block in blocks)


def cluster_merged(
    points: Any, density: Density, scope: Scope, cluster: Callable[[Any, Density, Scope], Marks]
) -> Marks:
    """cluster(points, density, scope), with equal rows merged where that pays."""
    tags = scope.columns() if density.ids is None else [*scope.columns(), density.ids]
    if density.known_cores is not None or (equal := find_equal_rows(points, tags)) is None:
        return cluster(points, density, scope)
    if density.ids is None:
        density = MergedDensity(density.min_samples, density.weights, density.lightest, density.heaviest, equal=equal)
    else:  # a copy adds no id
        density = density.take(equal.firsts)
    return cluster(equal.distinct, density, scope.take(equal.firsts)).take(equal.groups)


def merge_cores(cores: Any, numbers: Marks, scope: Scope) -> tuple[Any, Marks, Scope]:
    """For an index: one of each set of equal core points, where that pays."""
    if (equal := find_equal_rows(cores, scope.columns())) is None:
        return cores, numbers, scope
    return equal.distinct, numbers.take(equal.firsts), scope.take(equal.firsts)


def find_kth_merged(points: Any, asked: Array, k: int, find_kth: Callable[[Any, Array], Floats]) -> Floats:
    """find_kth(points, asked), with each different row asked once. A row that has k copies is at distance 0.

    Such a row is kept k times, since no search can count more of it.
    """
    if (equal := find_equal_rows(points)) is None:
        return find_kth(points, asked)
    copies, wanted = np.bincount(equal.groups).clip(max=k), equal.groups.take(asked)
    distances, searched = np.zeros(len(copies)), np.unique(wanted[copies.take(wanted) < k])
    if len(searched):
        kept = equal.distinct[np.arange(len(copies)).repeat(copies)]
        distances[searched] = find_kth(kept, (copies.cumsum() - 1).take(searched))
    return distances.take(wanted)


@dataclass(frozen=True, kw_only=True)
class MergedDensity(Density):
    """The core test for merged rows. `weights` are still those of the rows before merging.

    Adding up a group's weights as floats would round. So the test is run on the rows as they were, and only the whole
    numbers of each of its rounds are added up by group, which is exact.
    """

    equal: EqualRows

    def find_cores(self, rows: Rows, count: Callable[[Tally], object], pool: ThreadPool) -> Flags:
        groups, firsts = self.equal.groups, self.equal.firsts.take(rows)

        def count_merged(tally: Tally) -> None:
            if tally.weights is None or tally.deficits is None:
                sums, deficits = np.bincount(groups).astype(np.int64), np.empty(len(rows), np.int64)
            else:
                sums, deficits = np.zeros(len(rows), np.int64), tally.deficits.take(firsts)
                np.add.at(sums, groups, tally.weights)
            merged = replace(tally, states=tally.states.take(firsts), weights=sums.take(rows), deficits=deficits)
            count(merged)
            tally.states[:] = 0  # the first row of a group stands for the others, which need no further round
            tally.states[firsts] = merged.states
            if tally.deficits is not None:
                tally.deficits[firsts] = deficits

        return super().find_cores(np.arange(len(groups), dtype=np.uint32), count_merged, pool).take(firsts)
