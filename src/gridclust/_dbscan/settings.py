"""The parameters that decide the labels, as they were at the fit."""

from __future__ import annotations

from typing import Any, NamedTuple

from .._base.thread_limits import count_openmp_threads
from .._base.threads import ThreadPool
from .._geometry.base import Geometry

BRUTE_COLUMNS, BRUTE_ROWS = 15, 500  # above both, scikit-learn searches by brute force on OpenMP's threads
LEAST_WORK_OFF_GRID = 20  # for one row, in rows of the grid


class Settings(NamedTuple):
    eps: float
    min_samples: int
    geometry: Geometry
    options: dict[str, Any]  # the estimator's metric, metric_params, p, algorithm and leaf_size

    def gives_same_labels(self, other: Settings) -> bool:
        return (self.eps, self.min_samples) == (other.eps, other.min_samples) and self.geometry.is_same(other.geometry)

    def check_values(self, table: Any, fitted: Any) -> None:
        """Check the values of a table, unless the kernels will do so as they read it."""
        if not self.geometry.has_kernel(fitted):
            self.geometry.check_values(table)

    def thread_pool(self, table: Any, n_jobs: Any, verbose: bool = False) -> ThreadPool:
        n_rows, n_columns = table.shape
        if n_columns > BRUTE_COLUMNS and n_rows > BRUTE_ROWS:
            n_jobs = count_openmp_threads(n_jobs)
        is_on_grid = n_columns <= 3 and (self.geometry.p is not None or self.geometry.is_usually_scaled)
        return ThreadPool(n_jobs, n_rows if is_on_grid else n_rows * max(LEAST_WORK_OFF_GRID, n_columns), verbose)
