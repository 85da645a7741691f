"""Where the cells lie."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.types import Floats
from .._core.template.placing import Placer, PlanePlacer, RepeatingPlacer, SpherePlacer
from .._geometry.base import Geometry
from .._inputs.tables import not_finite
from .far import HUGE, NEAR


class Tiling(NamedTuple):
    """Cells of side eps/2, anchored at zero; on the sphere, in bands of latitude."""

    eps: float
    geometry: Geometry
    # The cell in the middle of those that have keys; it affects only the speed. A model of format 1 has none: it does
    # not say where its rows were, only their cells modulo 2**31, so its cells go on repeating and none is far.
    origin: tuple[int, int] | None = (0, 0)

    @property
    def n_bands(self) -> int:
        return self.geometry.count_bands(self.eps / 2)

    def centred_on(self, table: Floats) -> Tiling:
        """With its origin at a typical row, if that is far from zero."""
        if self.n_bands:
            return self
        sample = np.sort(table[:: 1 + len(table) // 32], axis=0)
        x, y = (value * (2 / self.eps) for value in sample[len(sample) // 2].tolist())
        column, row = (int(index) if NEAR / 2 < abs(index) < HUGE / 2 else 0 for index in (x, y))
        return self._replace(origin=(column, row))

    def placer(self) -> Placer:
        """What finds the cells of rows, for one thread."""
        if self.n_bands:
            return SpherePlacer(self.geometry.turn, self.geometry.pole, self.n_bands)
        if self.origin is None:
            return RepeatingPlacer(2 / self.eps)
        return PlanePlacer(2 / self.eps, *self.origin)

    def check_unplaced(self, table: Floats, unplaced: Floats) -> None:
        """Raise unless these rows of the table, to which the placer gave no cell, are merely far."""
        if self.n_bands:
            raise self.geometry.bad_values(table)
        if not np.isfinite(unplaced).all():
            raise not_finite(table)
