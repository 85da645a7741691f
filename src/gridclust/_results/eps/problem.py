"""All that a DBSCAN fit needs apart from eps."""

from __future__ import annotations

from typing import Any, NamedTuple

from scipy import sparse

from ..._base.types import Array
from ..._geometry.base import Geometry
from ..._geometry.metrics import geometry_of
from ..._inputs.parameters import check_count, check_n_jobs


class Problem(NamedTuple):
    table: Any
    min_samples: int
    geometry: Geometry
    n_jobs: int | None

    @property
    def n_rows(self) -> int:
        return self.table.shape[0]

    def take(self, rows: Array) -> Problem:
        """Only for a table of coordinates."""
        return self._replace(table=self.table[rows] if sparse.issparse(self.table) else self.table.take(rows, axis=0))

    def check_enough_rows(self) -> None:
        if self.min_samples > self.n_rows:
            raise ValueError(f"min_samples is {self.min_samples}, but there are only {self.n_rows} rows.")


def read_problem(X: Any, min_samples: Any, metric: Any, n_jobs: Any) -> Problem:
    check_n_jobs(n_jobs)
    min_samples, geometry = check_count(min_samples, "min_samples"), geometry_of(metric)
    table = geometry.read(X, accept_sparse=True)
    geometry.check_values(table)  # now, since an error from a part of the rows would name the wrong one
    return Problem(table, min_samples, geometry, n_jobs)
