"""The metrics that scale the columns by their spread."""

from __future__ import annotations

from typing import Any

import numpy as np

from .searched import Searched


class StandardizedEuclidean(Searched):
    """Each squared difference is divided by its column's variance, `V`."""

    def search_parameters(self, table: Any) -> dict[str, Any]:
        parameters = super().search_parameters(table)
        if "V" not in parameters:
            parameters["V"] = np.var(table, axis=0, ddof=1, dtype=np.float64)
        return parameters


class Mahalanobis(Searched):
    """The squared distance is d @ VI @ d, for the difference d of two rows and the inverse `VI` of a covariance `V`."""

    threads_share_ball_tree = False

    def search_parameters(self, table: Any) -> dict[str, Any]:
        parameters = super().search_parameters(table)
        if "VI" not in parameters:
            with np.errstate(all="ignore"):  # Apple's BLAS raises false floating-point flags
                covariance = parameters.pop("V") if "V" in parameters else np.cov(table.T)
            parameters["VI"] = np.linalg.inv(np.atleast_2d(covariance))
        return parameters
