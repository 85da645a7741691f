"""Latitudes and longitudes: their checks, and the way to unit vectors and back."""

from __future__ import annotations

import math

import numpy as np

from .._base.threads import ThreadPool
from .._base.types import Floats
from .._core.geometry.sphere import to_unit_vectors
from .._inputs.tables import not_finite
from .ball import Ball

EARTH_RADIUS = 6_371_008.8  # metres
SPHERE_METRICS = ("geographic", "haversine")
FEW = 0.05  # of the rows: so few impossible latitudes are faults of those rows, not of the columns


def pole_of(degrees: bool) -> float:
    """The highest latitude, with room for float32 rounding."""
    return (90 if degrees else math.pi / 2) * (1 + 2.0**-22)


def check_two_columns(n_columns: int, metric: str) -> None:
    if n_columns != 2:
        raise ValueError(
            f"metric={metric!r} needs 2 columns, latitude and longitude, or a frame that names them; got {n_columns}."
        )


def unit_vectors(coordinates: Floats, metric: str, pool: ThreadPool) -> Floats:
    check_two_columns(coordinates.shape[1], metric)
    degrees = metric == "geographic"
    vectors = np.empty((len(coordinates), 3))
    if not all(pool.over(len(vectors), to_unit_vectors, coordinates, degrees, pole_of(degrees), vectors)):
        raise bad_coordinates(coordinates, metric)
    return vectors


def bad_coordinates(coordinates: Floats, metric: str) -> ValueError:
    if not np.isfinite(coordinates).all():
        return not_finite(coordinates)
    degrees = metric == "geographic"
    latitudes, longitudes = np.abs(coordinates).T
    impossible = latitudes > pole_of(degrees)
    row, count = np.argmax(impossible), np.count_nonzero(impossible)
    are_many = count > FEW * len(coordinates)
    if are_many and not degrees and (longitudes.max() > pole_of(False) or latitudes.max() > 2 * math.pi):
        cause = 'metric="haversine" takes radians; for degrees, with eps in metres, use metric="geographic"'
    elif 2 * count > len(coordinates) and np.median(latitudes) > 360:
        cause = 'these look like projected coordinates, which take metric="euclidean"'
    elif are_many and (longitudes[impossible] <= pole_of(degrees)).all() and latitudes.max() <= 360:
        cause = "the columns may be swapped: the order is latitude, longitude"
        cause += "" if degrees else ', in radians (metric="geographic" takes degrees)'
    else:
        cause = f"it may be a code for no position. Drop such rows ({count:,} of {len(coordinates):,})"
    return ValueError(f"Row {row} has latitude {coordinates[row, 0]:.9g}, which does not exist: {cause}.")


def radius_of(metric: str) -> float:
    return EARTH_RADIUS if metric == "geographic" else 1.0


def sphere_ball(eps: float, metric: str) -> Ball:
    angle = eps / radius_of(metric)
    chord = 2 * math.sin(angle / 2) if angle < math.pi else 2.000001  # rounding must not part the antipodes
    return Ball(max(chord, 5e-324), 3, on_sphere=True)


def count_bands(angle: float) -> int:
    """How many bands of latitude make cells about this wide (src/_core/bands.pxd)."""
    if angle < math.pi / 2**29:
        raise ValueError("eps is too small for a grid of latitudes: its cells would be under 4 cm wide.")
    return max(1, round(math.pi / angle))
