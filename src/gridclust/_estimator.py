"""What the in-memory estimators share: being fitted, and knowing their columns."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from ._space import Space
from ._sphere import check_two_columns, coordinate_columns


class GridEstimator(ClusterMixin, BaseEstimator):
    _model: Any

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def _fitted(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")
        return self._model

    def _remember_columns(self, X: Any, table: Any, space: Space) -> None:
        names = coordinate_columns(X) if space.on_sphere else None
        if names:
            self.feature_names_in_ = np.array(names, dtype=object)
        elif type(X) is np.ndarray:
            self.__dict__.pop("feature_names_in_", None)
        else:
            validate_data(self, X, skip_check_array=True)
        self.n_features_in_ = table.shape[1]

    def _read_like_fitted(self, X: Any, space: Space, accept_sparse: bool = False) -> Any:
        """The table of X, whose columns must be those of the fit. Coordinates need only say what they are."""
        has_names = hasattr(X, "columns") or hasattr(self, "feature_names_in_")
        if space.on_sphere:
            has_names = hasattr(X, "columns") and hasattr(self, "feature_names_in_") and not coordinate_columns(X)
        if has_names:
            validate_data(self, X, skip_check_array=True, reset=False, ensure_2d=False)  # the names only
        table = space.read(X, accept_sparse)
        if space.on_sphere:
            check_two_columns(table.shape[1], str(space.metric))
        if table.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {table.shape[1]} features, but {type(self).__name__} is expecting {self.n_features_in_} "
                "features as input."
            )
        return table
