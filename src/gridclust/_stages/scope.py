"""The times and groups of rows, which narrow rule 1: who may be whose neighbour at all."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.threads import SERIAL, ThreadPool
from .._base.types import Array, Floats, Rows
from .._core.common.bounds import are_whole_steps
from .._inputs.tables import find_bounds

SAMPLED_TIMES = 500
MOST_TICKS = 4096  # within the limit. With more, ties are too few to matter (the table `keywords`).


class Scope(NamedTuple):
    """Neighbours are also in the same group, and abs(times[i] - times[j]) <= time_limit in float64.

    The arrays are contiguous, and the times finite. Groups are numbered from 0 to n_groups - 1. A new row, as given to
    `predict`, has the number n_groups if its group was not fitted.
    """

    times: Floats | None = None
    time_limit: float = 0.0
    groups: Rows | None = None
    n_groups: int = 0

    @property
    def is_empty(self) -> bool:
        return self.times is None and self.groups is None

    def take(self, rows: Array) -> Scope:
        times = None if self.times is None else self.times.take(rows)
        groups = None if self.groups is None else self.groups.take(rows)
        return self._replace(times=times, groups=groups)

    def columns(self) -> list[Array]:
        return [values for values in (self.times, self.groups) if values is not None]

    def simplified(self, pool: ThreadPool = SERIAL) -> Scope:
        """For a fit: a scope that is quicker to search, and the same among these rows, though not for new ones."""
        scope = self._replace(groups=None) if self.n_groups == 1 else self
        if self.times is None:
            return scope
        (first,), (last,) = find_bounds(self.times[:, None], pool)
        if last - first <= self.time_limit:
            return scope._replace(times=None)
        return scope._replace(time_limit=_limit_between_ticks(self.times, self.time_limit, pool))

    def keep_pairs(self, pairs: Rows, other: Scope) -> Rows:
        """Those of the pairs (row here, row of the other scope) that may be neighbours."""
        ours, theirs = self.take(pairs[:, 0]), other.take(pairs[:, 1])
        is_kept = np.ones(len(pairs), bool) if ours.groups is None else ours.groups == theirs.groups
        if ours.times is not None and theirs.times is not None:
            with np.errstate(over="ignore"):
                is_kept &= np.abs(ours.times - theirs.times) <= self.time_limit
        return pairs.compress(is_kept, axis=0)


def _limit_between_ticks(times: Floats, limit: float, pool: ThreadPool) -> float:
    """If the times are ticks of one clock, such as whole seconds, a limit halfway between two ticks.

    Tracks are sampled regularly, so many pairs are exactly `time_eps` apart. The grid is slow on pairs at its limit.
    """
    sample = times[:: 1 + len(times) // SAMPLED_TIMES]
    if np.abs(sample).max() > 2**51 or (sample % 1).any():
        return limit
    step = int(np.gcd.reduce((sample - sample[0]).astype(np.int64)))
    if not limit < MOST_TICKS * step or step > 2**51:
        return limit
    if not all(pool.over(len(times), are_whole_steps, times, sample[0], step)):
        return limit
    return (limit // step + 0.5) * step


NO_SCOPE = Scope()
