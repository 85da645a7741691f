"""The parameters that decide the labels, as they were at the fit."""

from __future__ import annotations

from typing import Any, NamedTuple

from .._base.thread_limits import count_openmp_threads
from .._base.threads import ThreadPool
from .._geometry.base import Geometry
from .._stages.sizes import SizeLimits
from .metadata import NO_METADATA, Metadata, check_time_goes_with

BRUTE_COLUMNS, BRUTE_ROWS = 15, 500  # above both, scikit-learn searches by brute force on OpenMP's threads
LEAST_WORK_OFF_GRID = 20  # for one row, in rows of the grid


class Settings(NamedTuple):
    eps: float
    min_samples: int
    geometry: Geometry
    options: dict[str, Any]  # the estimator's metric, metric_params, p, algorithm and leaf_size
    time_eps: Any = None  # as it was given, since its meaning depends on the times
    size_limits: SizeLimits | None = None

    def gives_same_labels(self, other: Settings) -> bool:
        if (self.eps, self.min_samples, self.size_limits) != (other.eps, other.min_samples, other.size_limits):
            return False
        if type(self.time_eps) is not type(other.time_eps) or self.time_eps != other.time_eps:
            return False
        return self.geometry.is_same(other.geometry)

    def check_metadata(self, metadata: Metadata, has_weights: bool) -> None:
        """Refuse times, groups and ids that do not go with these settings."""
        if metadata is NO_METADATA and self.time_eps is None:
            return
        if not self.geometry.is_symmetric:
            raise ValueError(
                "time, groups and ids need a named metric, not a precomputed or callable one. To keep two rows apart "
                "there, give them a distance above eps."
            )
        check_time_goes_with(self.time_eps, has_time=metadata.time is not None)
        if metadata.ids is not None and has_weights:
            raise ValueError("ids and sample_weight cannot be used together: min_samples counts one or the other.")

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
