"""The times and groups of rows, which narrow rule 1: who may be whose neighbour at all."""

from __future__ import annotations

from typing import NamedTuple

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
        times, groups = (None if values is None else values.take(rows) for values in (self.times, self.groups))
        return self._replace(times=times, groups=groups)


NO_SCOPE = Scope()
