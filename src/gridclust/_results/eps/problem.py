"""All that a DBSCAN fit needs apart from eps."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._base.threads import SERIAL
from ..._base.types import Array
from ..._geometry.base import Geometry
from ..._geometry.metrics import geometry_of
from ..._inputs.categories import read_groups
from ..._inputs.parameters import check_count, check_n_jobs
from ..._inputs.tables import as_floats
from ..._stages.scope import NO_SCOPE, Scope


class Problem(NamedTuple):
    table: Any
    min_samples: int
    geometry: Geometry
    n_jobs: int | None
    scope: Scope = NO_SCOPE  # groups, and no times

    @property
    def n_rows(self) -> int:
        return self.table.shape[0]

    def take(self, rows: Array) -> Problem:
        """Only for a table of coordinates."""
        return self._replace(table=take_rows(self.table, rows), scope=self.scope.take(rows))

    def groups_of(self, rows: Array) -> Array:
        """Without groups, all rows are in group 0."""
        return np.zeros(len(rows), np.uint32) if self.scope.groups is None else self.scope.groups.take(rows)

    def group_sizes(self) -> Array:
        return np.array([self.n_rows]) if self.scope.groups is None else np.bincount(self.scope.groups)

    def check_enough_rows(self) -> None:
        if self.min_samples > (most := self.group_sizes().max()):
            where = "there are" if self.scope.groups is None else "the largest group has"
            raise ValueError(f"min_samples is {self.min_samples}, but {where} only {most} rows.")


def read_problem(
    X: Any, min_samples: Any, metric: Any, n_jobs: Any, groups: Any = None, boxsize: Any = None
) -> Problem:
    check_n_jobs(n_jobs)
    min_samples, geometry = check_count(min_samples, "min_samples"), geometry_of(metric, boxsize=boxsize)
    table = geometry.read(X, accept_sparse=True)
    if geometry.has_kernel(table) and not sparse.issparse(table):
        table = as_floats(table, SERIAL)  # once for all the fits
    geometry.check_values(table)  # now, since an error from a part of the rows would name the wrong one
    if groups is None:
        return Problem(table, min_samples, geometry, n_jobs)
    if not geometry.is_symmetric:
        raise ValueError("groups need a named metric, not a precomputed or callable one.")
    categories = read_groups(groups, table.shape[0])
    return Problem(table, min_samples, geometry, n_jobs, Scope(groups=categories.numbers, n_groups=categories.n_values))


def take_rows(table: Any, rows: Array) -> Any:
    return table[rows] if sparse.issparse(table) else table.take(rows, axis=0)
