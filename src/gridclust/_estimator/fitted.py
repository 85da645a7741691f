"""What the in-memory estimators share: being fitted, and knowing their columns."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import NotFittedError

from .._geometry.base import Geometry
from .._inputs.names import match_columns, names_tell
from .._inputs.tables import Header

MOST_LISTED = 5


class GridEstimator(ClusterMixin, BaseEstimator):
    _model: Any

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def _fitted(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")
        return self._model

    def _remember_columns(self, X: Any, table: Any, geometry: Geometry) -> None:
        names, crs = geometry.read_header(X)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.pop("_crs", None)
        if names:
            self.feature_names_in_ = np.array(names, dtype=object)
        if geometry.crs_to_match(crs) is not None:
            self._crs = crs.to_wkt()  # as text, so that a pickle opens without pyproj
        self.n_features_in_ = table.shape[1]

    def _read_like_fitted(self, X: Any, geometry: Geometry, accept_sparse: bool = False) -> Any:
        """The table of X, whose columns must be those of the fit. Coordinates need only say what they are."""
        self._check_header(geometry.read_header(X), geometry)
        table = geometry.read(X, accept_sparse)
        geometry.check_columns(table.shape[1])
        if table.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input."
            )
        return table

    def _check_header(self, header: Header, geometry: Geometry) -> None:
        """Warnings and errors about names are worded as scikit-learn's, since programs and its checks match them."""
        names, crs = header
        if geometry.crs_to_match(crs) is not None and crs != getattr(self, "_crs", crs):
            raise ValueError(f"X has another CRS ({crs.name}) than the fitted points. Convert it with X.to_crs(...).")
        fitted = getattr(self, "feature_names_in_", None)
        if geometry.finds_columns_by_name and (names is None or fitted is None or names_tell(names)):
            return
        estimator = type(self).__name__
        if names is not None and fitted is not None:
            if match_columns(names, fitted) != list(range(len(names))):
                raise _other_names(names, list(fitted))
        elif names is not None:
            warnings.warn(f"X has feature names, but {estimator} was fitted without feature names", stacklevel=5)
        elif fitted is not None:
            message = f"X does not have valid feature names, but {estimator} was fitted with feature names"
            warnings.warn(message, stacklevel=5)


def _other_names(names: list[str], fitted: list[str]) -> ValueError:
    lines = ["The feature names should match those that were passed during fit."]
    for title, odd in (
        ("unseen at fit time", sorted(set(names) - set(fitted))),
        ("seen at fit time, yet now missing", sorted(set(fitted) - set(names))),
    ):
        if odd:
            lines += [f"Feature names {title}:", *[f"- {name}" for name in odd[:MOST_LISTED]]]
        if len(odd) > MOST_LISTED:
            lines.append("- ...")
    if len(lines) == 1:
        lines.append("Feature names must be in the same order as they were in fit.")
    return ValueError("\n".join(lines) + "\n")
