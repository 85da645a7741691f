"""The metrics that scikit-learn measures for us: its other named ones, the user's function, and given distances."""

from __future__ import annotations

from typing import Any

from sklearn import get_config

from .base import Geometry

NO_TRIANGLE_INEQUALITY = ("braycurtis", "dice")  # so a ball tree misses neighbours


class Searched(Geometry):
    """A metric of scikit-learn's neighbour search."""

    def check_values(self, table: Any) -> None:
        if not get_config()["assume_finite"]:  # which lets NaN and infinity through to scikit-learn's own metrics
            super().check_values(table)

    @property
    def suits_ball_tree(self) -> bool:
        return self.metric not in NO_TRIANGLE_INEQUALITY and super().suits_ball_tree


class UserFunction(Searched):
    """A callable that takes two rows."""

    is_symmetric = False

    def search_parameters(self, table: Any) -> dict[str, Any]:
        return dict(self.parameters)

    @property
    def suits_ball_tree(self) -> bool:
        return True


class Precomputed(Searched):
    """Each row holds its distances to the fitted rows."""

    is_symmetric = False
    has_coordinates = False

    def search_parameters(self, table: Any) -> dict[str, Any]:
        return dict(self.parameters)
