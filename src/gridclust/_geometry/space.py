"""What a metric makes of a table: points for the kernels, and the ball that they share."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.neighbors import VALID_METRICS

from .._base.threads import ThreadPool
from .._inputs.names import DEGREES, RADIANS, choose_columns
from .._inputs.parameters import check_choice, is_number
from .._inputs.tables import Bounds, Header, Table, as_floats, find_bounds, not_finite, read_header, read_table
from .ball import Ball
from .sphere import SPHERE_METRICS, sphere_ball, unit_vectors

NORMS = {"euclidean": 2.0, "l2": 2.0, "manhattan": 1.0, "cityblock": 1.0, "l1": 1.0, "chebyshev": math.inf}
SQUARED = ("sqeuclidean", "cosine")  # Euclidean, with eps standing for a squared distance
METRICS = sorted({*VALID_METRICS["brute"], *SPHERE_METRICS, "precomputed"})
SPATIAL_METRICS = ("euclidean", *SPHERE_METRICS)  # all that streams, the template filter and Dask take
UNIT_CUBE = [-1.000001] * 3, [1.000001] * 3


@dataclass(frozen=True)
class Space:
    metric: str | Callable[..., float]
    p: float | None = None  # of the norm that the kernels measure by; None if they cannot

    @classmethod
    def of(cls, metric: Any, p: Any = None, metric_params: Any = None) -> Space:
        if not callable(metric):
            check_choice(metric, "metric", METRICS)
        if metric_params is not None and not isinstance(metric_params, dict):
            raise ValueError(f"The 'metric_params' parameter must be a dict or None. Got {metric_params!r} instead.")
        others = {name: value for name, value in (metric_params or {}).items() if (name, value is None) != ("w", True)}
        if "p" in others and not callable(metric):
            if p is not None:
                message = "Parameter p is found in metric_params. The corresponding parameter from __init__ is ignored."
                warnings.warn(message, SyntaxWarning, stacklevel=5)
            p = others.pop("p")
        if p is not None and not (is_number(p) and (p > 0 or (p == 0 and metric != "minkowski"))):
            raise ValueError(f"The 'p' parameter must be None or a number above 0. Got {p!r} instead.")
        if metric in SPHERE_METRICS:
            if others:
                raise ValueError(f"metric={metric!r} takes no metric_params. Got {metric_params!r}.")
            return cls(metric, 2.0)
        if others or callable(metric):
            return cls(metric)
        if metric == "minkowski":
            return cls(metric, 2.0 if p is None else float(p) if p >= 1 else None)
        return cls(metric, 2.0 if metric in SQUARED else NORMS.get(metric))

    @property
    def on_sphere(self) -> bool:
        return self.metric in SPHERE_METRICS

    @property
    def unit(self) -> str | None:
        """Of latitudes and longitudes; None if the columns are something else."""
        return DEGREES if self.metric == "geographic" else RADIANS if self.metric == "haversine" else None

    def read(self, X: Any, accept_sparse: bool = False, min_rows: int = 1) -> Any:
        """The numbers of any table, with NaN for each gap. On the sphere, its latitudes and longitudes."""
        return read_table(X, self.unit, accept_sparse, min_rows).values

    def read_table(self, X: Any, accept_sparse: bool = False, min_rows: int = 1) -> Table:
        """Those numbers, with the names of their columns and the CRS of a GeoDataFrame."""
        return read_table(X, self.unit, accept_sparse, min_rows)

    def read_header(self, X: Any) -> Header:
        """The names and the CRS alone."""
        return read_header(X, self.unit)

    def choose_columns(self, names: Sequence[Any]) -> list[Any]:
        """Which of a frame's columns are read, in order."""
        return choose_columns(names, self.unit)

    def ball(self, eps: float, n_columns: int) -> Ball:
        assert self.p is not None and isinstance(self.metric, str)
        dim = max(2, n_columns)
        if self.on_sphere:
            return sphere_ball(eps, self.metric)
        if self.metric == "cosine":  # with room for the rounding of the unit rows, so that true ties count
            eps = 2 * min(eps, 3) * (1 + (dim + 8) * 2.0**-52)
        return Ball(math.sqrt(eps), dim, limit=eps) if self.metric in SQUARED else Ball(eps, dim, self.p)

    def keeps_sparse(self, table: Any) -> bool:
        """Whether a table is sparse, and too large for dense points."""
        return sparse.issparse(table) and table.shape[1] > max(16, 6 * table.nnz / table.shape[0])

    def embed(self, table: Any, eps: float, pool: ThreadPool, are_new: bool = False) -> tuple[Any, Bounds | None]:
        """Finite float64 points with at least two columns, and bounds for them if dense."""
        if sparse.issparse(table):
            points = table.astype(np.float64)
            points.sum_duplicates()
            if not np.isfinite(points.data).all():
                raise not_finite(points)
            return _unit_rows(points, eps, are_new) if self.metric == "cosine" else points, None
        points = as_floats(table, pool)
        if self.on_sphere:
            return unit_vectors(points, str(self.metric), pool), UNIT_CUBE
        if points.shape[1] == 1:
            points = np.column_stack([points, np.zeros(len(points))])
        bounds = find_bounds(points, pool)
        return (_unit_rows(points, eps, are_new), None) if self.metric == "cosine" else (points, bounds)


def _unit_rows(points: Any, eps: float, are_new: bool) -> Any:
    """Rows of length 1. A zero row is at cosine distance 1 from every other, so below that each gets its own place."""
    is_sparse = sparse.issparse(points)
    if is_sparse:
        owners = np.repeat(np.arange(points.shape[0]), np.diff(points.indptr))
        largest = abs(points).max(axis=1).toarray().ravel()
    else:
        largest = np.maximum(points.max(axis=1), -points.min(axis=1))
    zero_rows = np.flatnonzero(largest == 0)
    largest[zero_rows] = 1  # dividing by it first keeps the squares in range
    if is_sparse:
        points.data /= largest[owners]
        points.data /= np.sqrt(np.bincount(owners, points.data**2, len(largest))).clip(1)[owners]
    else:
        points = points / largest[:, None]
        points /= np.sqrt(np.einsum("ij,ij->i", points, points)).clip(1)[:, None]
    if eps < 1 and len(zero_rows):
        places = np.arange(1, len(zero_rows) + 1) * (-4.0 if are_new else 4.0)
        if is_sparse:
            return points + type(points)((places, (zero_rows, 0 * zero_rows)), shape=points.shape)
        points[zero_rows, 0] = places
    return points
