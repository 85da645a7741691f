"""The times and groups of rows, which narrow rule 1: who may be whose neighbour at all."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.types import Array, Floats, Rows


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

    def without_idle_parts(self) -> Scope:
        """For a fit: less the times or the groups if they keep no two of these rows apart."""
        scope = self
        if self.times is not None and float(self.times.max()) - float(self.times.min()) <= self.time_limit:
            scope = scope._replace(times=None)
        return scope._replace(groups=None) if self.n_groups == 1 else scope

    def keep_pairs(self, pairs: Rows, other: Scope) -> Rows:
        """Those of the pairs (row here, row of the other scope) that may be neighbours."""
        ours, theirs = self.take(pairs[:, 0]), other.take(pairs[:, 1])
        is_kept = np.ones(len(pairs), bool) if ours.groups is None else ours.groups == theirs.groups
        if ours.times is not None and theirs.times is not None:
            with np.errstate(over="ignore"):
                is_kept &= np.abs(ours.times - theirs.times) <= self.time_limit
        return pairs.compress(is_kept, axis=0)


NO_SCOPE = Scope()
