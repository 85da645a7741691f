"""The metrics that are a p-norm of scaled columns: weighted Minkowski, standardized Euclidean and Mahalanobis.

Each gives its linear map (scaling.py) only for sound parameters. All others are left to scikit-learn's search, with
whatever results and errors that has.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import sparse

from .._base.threads import ThreadPool
from .._base.types import Floats
from .scaling import LARGEST_POWER, ROUNDING, LinearMap, Scaling
from .searched import Searched

ROOT_ROUNDINGS = 256  # w ** (1 / p) magnifies the rounding of 1 / p by |ln w|, which LARGEST_POWER keeps under this


class Scaled(Searched):
    is_usually_scaled = True

    def scaling(self, table: Any, parameters: dict[str, Any], pool: ThreadPool) -> Scaling | None:
        linear_map = None if sparse.issparse(table) else self._linear_map(parameters, table.shape[1])
        return None if linear_map is None else Scaling.of(linear_map, table, pool)

    def _linear_map(self, parameters: dict[str, Any], n_columns: int) -> LinearMap | None:
        raise NotImplementedError


class WeightedMinkowski(Scaled):
    """The p-th power of each difference is multiplied by its column's weight, `w`."""

    def _linear_map(self, parameters: dict[str, Any], n_columns: int) -> LinearMap | None:
        p, weights = parameters["p"], _read_array(parameters["w"], (n_columns,))
        if parameters.keys() != {"p", "w"} or not 1 <= p < math.inf or weights is None:
            return None
        columns = np.flatnonzero(weights)  # a weight of zero leaves its column out
        weights = weights[columns]
        if len(columns) == 0 or not _are_in_range(weights):
            return None
        error = (2 * n_columns + ROOT_ROUNDINGS) * ROUNDING  # a rounding for each term of the two sums
        factors, kept = weights ** (1 / float(p)), columns if len(columns) < n_columns else None
        return LinearMap(factors, float(p), error, self.metric, {"p": p, "w": weights}, kept)


class StandardizedEuclidean(Scaled):
    """Each squared difference is divided by its column's variance, `V`."""

    def search_parameters(self, table: Any) -> dict[str, Any]:
        parameters = super().search_parameters(table)
        if "V" not in parameters:
            parameters["V"] = np.var(table, axis=0, ddof=1, dtype=np.float64)
        return parameters

    def _linear_map(self, parameters: dict[str, Any], n_columns: int) -> LinearMap | None:
        variances = _read_array(parameters["V"], (n_columns,))
        if parameters.keys() != {"V"} or variances is None or not _are_in_range(variances):
            return None
        error = (2 * n_columns + 16) * ROUNDING  # a rounding for each term of the two sums, and a few within a term
        return LinearMap(1 / np.sqrt(variances), 2.0, error, self.metric, {"V": variances})


class Mahalanobis(Scaled):
    """The squared distance is d @ VI @ d, for the difference d of two rows and the inverse `VI` of a covariance `V`."""

    threads_share_ball_tree = False

    def search_parameters(self, table: Any) -> dict[str, Any]:
        parameters = super().search_parameters(table)
        if "VI" not in parameters:
            with np.errstate(all="ignore"):  # Apple's BLAS raises false floating-point flags
                covariance = parameters.pop("V") if "V" in parameters else np.cov(table.T)
            parameters["VI"] = np.linalg.inv(np.atleast_2d(covariance))
        return parameters

    def _linear_map(self, parameters: dict[str, Any], n_columns: int) -> LinearMap | None:
        """The Cholesky factor of VI, if that is positive definite by more than its rounding.

        The units of the columns have no bearing on errors, so VI is first scaled to a diagonal of ones. For a
        difference z in those units, the formula and the factor are each off by at most n_columns + 2 roundings of
        |z|² times the size of their matrices. And |z|² is at most the squared distance over the least eigenvalue.
        """
        if parameters.keys() != {"VI"} or not isinstance(parameters["VI"], np.ndarray):
            return None
        inverse = _read_array(parameters["VI"], (n_columns, n_columns))
        if inverse is None or not _are_in_range(inverse.diagonal()):
            return None
        units = np.sqrt(inverse.diagonal())
        with np.errstate(all="ignore"):
            unitless = inverse / units / units[:, None]
            size = n_columns + float(np.abs(unitless).sum())
        if not math.isfinite(size):
            return None
        symmetric = (unitless + unitless.T) / 2  # the rest adds nothing to d @ VI @ d
        least_eigenvalue, rounding = float(np.linalg.eigvalsh(symmetric)[0]), 4 * (n_columns + 2) * ROUNDING * size
        if least_eigenvalue <= 4 * rounding:
            return None
        factor = np.ascontiguousarray(units[:, None] * np.linalg.cholesky(symmetric))
        return LinearMap(factor, 2.0, rounding / least_eigenvalue, self.metric, {"VI": inverse})


def _read_array(given: Any, shape: tuple[int, ...]) -> Floats | None:
    """A float64 copy, or None if these are not numbers of that shape."""
    values = np.asarray(given)
    return np.array(values, np.float64, order="C") if values.shape == shape and values.dtype.kind in "fiub" else None


def _are_in_range(values: Floats) -> bool:
    """Which zero, negative numbers and NaN are not."""
    return bool(((values > 10.0**-LARGEST_POWER) & (values < 10.0**LARGEST_POWER)).all())
