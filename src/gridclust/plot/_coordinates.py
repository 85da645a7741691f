"""Which two coordinates of the rows a plot shows, and what range of them."""

from __future__ import annotations

import math
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from .._base.types import Floats
from .._geometry.base import Geometry
from .._geometry.sphere import Sphere
from .._results.labelled import Labelled


class Coordinates(NamedTuple):
    """What to draw across and up, and the title of each."""

    x: Floats
    y: Floats
    titles: list[str]
    is_map: bool = False  # of longitudes and latitudes in degrees
    periods: tuple[float, float] = (0, 0)  # of a periodic box; 0 where it is open


@singledispatch
def choose_coordinates(geometry: Geometry, rows: Labelled) -> Coordinates:
    table, n_columns = rows.table, rows.table.shape[1]
    if n_columns <= 3:
        titles = [*(rows.names or [""] * n_columns), ""]
        periods = [0, 0] if rows.periods is None else [*rows.periods, 0]
        y = table[:, 1] if n_columns > 1 else np.zeros(len(table))
        return Coordinates(table[:, 0], y, titles, periods=(periods[0], periods[1]))

    from sklearn.utils.extmath import randomized_svd

    table = geometry.for_projection(table)
    sample = table[np.random.default_rng(0).choice(len(table), min(len(table), 5000), replace=False)]
    centre = sample.mean(axis=0)
    sample = np.vstack([sample - centre, np.zeros(n_columns)])  # so that one row has two components too
    with np.errstate(all="ignore"):  # Apple's BLAS raises false warnings
        _, spreads, components = randomized_svd(sample, 2, random_state=0)
        x, y = (table @ components.T - components @ centre).T
    shares = spreads**2 / (np.square(sample).sum() or 1)
    titles = [f"principal component {k + 1} of {n_columns} columns ({shares[k]:.0%} of variance)" for k in range(2)]
    return Coordinates(x, y, titles)


@choose_coordinates.register
def _choose_map_coordinates(geometry: Sphere, rows: Labelled) -> Coordinates:
    latitudes, longitudes = geometry.to_degrees(rows.table).T
    return Coordinates(_in_one_piece(longitudes), latitudes, ["longitude (°)", "latitude (°)"], is_map=True)


def _in_one_piece(longitudes: Floats) -> Floats:
    """From -180 to 180, or from 0 to 360 if that is much narrower."""
    usual = longitudes - 360 * np.floor(longitudes / 360 + 0.5)
    sample = usual[:: 1 + len(usual) // 10_000]
    return usual % 360 if np.ptp(sample % 360) < 0.7 * np.ptp(sample) else usual


def choose_view(values: Floats, period: float) -> tuple[float, float]:
    """The range of the values, less those that would squeeze the rest into a corner. In a periodic box, none is far."""
    least, most = float(values.min()), float(values.max())
    low, high = np.quantile(values[:: 1 + len(values) // 10_000], [0.01, 0.99]).tolist()
    reach = 3 * (high - low) or math.inf
    if period or (low - reach <= least and most <= high + reach):
        return least, most
    near = values[(values >= low - reach) & (values <= high + reach)]
    return float(near.min()), float(near.max())
