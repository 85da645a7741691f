"""Latitudes and longitudes: how every class and function reads them."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._ball import Ball
from ._core.sphere import to_unit_vectors
from ._inputs.tables import not_finite
from ._threads import Crew
from ._types import Floats

EARTH_RADIUS = 6_371_008.8  # metres
SPHERE_METRICS = ("geographic", "haversine")
BOTH_NAMES = ("lat", "latitude"), ("lon", "lng", "long", "longitude")


def name_coordinates(columns: Any) -> list[Any] | None:
    """The columns for latitude and longitude, in that order; None if the names do not tell."""
    found = [[name for name in columns if str(name).strip().lower() in known] for known in BOTH_NAMES]
    if len(columns) == 2 and not any(found):  # such as pickup_longitude, pickup_latitude
        words = [set(re.findall("[a-z]+", str(name).lower())) for name in columns]
        by_word = [[name for name, own in zip(columns, words, strict=True) if own & set(known)] for known in BOTH_NAMES]
        found = by_word if sorted(map(len, by_word)) == [1, 1] and by_word[0] != by_word[1] else found
    if any(len(names) > 1 for names in found):
        raise ValueError(f"Several columns could be the coordinates: {found[0] + found[1]}. Pass just the two to use.")
    if len(columns) == 2 and bool(found[0]) != bool(found[1]):  # one name tells which the other is
        other = [name for name in columns if name not in found[0] + found[1]]
        found = [names or other for names in found]
    return found[0] + found[1] if all(found) else None


def column_names(X: Any) -> list[Any]:
    if isinstance(X, np.ndarray):
        return list(X.dtype.names or ())
    return list(X.column_names if hasattr(type(X), "column_names") else getattr(X, "columns", ()))


def coordinate_columns(X: Any) -> list[Any] | None:
    return name_coordinates(columns) if (columns := column_names(X)) else None


def pick_coordinates(X: Any) -> Any:
    """Latitude and longitude, if X has columns with those names; else X."""
    names = coordinate_columns(X)
    return X if names is None else np.array([np.asarray(X[name]) for name in names]).T


def pole_of(degrees: bool) -> float:
    """The highest latitude, with room for float32 rounding."""
    return (90 if degrees else math.pi / 2) * (1 + 2.0**-22)


def check_two_columns(n_columns: int, metric: str) -> None:
    if n_columns != 2:
        raise ValueError(
            f"metric={metric!r} needs 2 columns, latitude and longitude, or a frame that names them; got {n_columns}."
        )


def unit_vectors(coordinates: Floats, metric: str, crew: Crew) -> Floats:
    check_two_columns(coordinates.shape[1], metric)
    degrees = metric == "geographic"
    vectors = np.empty((len(coordinates), 3))
    if not all(crew.over(len(vectors), to_unit_vectors, coordinates, degrees, pole_of(degrees), vectors)):
        raise bad_coordinates(coordinates, metric)
    return vectors


def bad_coordinates(coordinates: Floats, metric: str) -> ValueError:
    if not np.isfinite(coordinates).all():
        return not_finite(coordinates)
    degrees = metric == "geographic"
    sizes = np.abs(coordinates)
    row = np.argmax(sizes[:, 0] > pole_of(degrees))
    if not degrees and (sizes[:, 1].max() > pole_of(False) or sizes[:, 0].max() > 2 * math.pi):
        cause = 'metric="haversine" takes radians; for degrees, with eps in metres, use metric="geographic"'
    elif sizes[:, 0].max() > 360:
        cause = 'these look like projected coordinates, which take metric="euclidean"'
    else:
        cause = "the columns may be swapped: the order is latitude, longitude"
        cause += "" if degrees else ', in radians (metric="geographic" takes degrees)'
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


def to_coordinates(vector: Sequence[float], metric: str) -> tuple[float, float]:
    """The latitude and longitude that a vector points to."""
    x, y, z = vector
    unit = 180 / math.pi if metric == "geographic" else 1
    return math.atan2(z, math.hypot(x, y)) * unit, math.atan2(y, x) * unit
