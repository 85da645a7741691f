"""Latitudes and longitudes. Their points are unit vectors, and the kernels measure the chords between those."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import sparse

from .._base.threads import SERIAL, ThreadPool
from .._base.types import Floats
from .._core.geometry.sphere import to_unit_vectors
from .._inputs.geoframes import WGS_84
from .._inputs.names import DEGREES, RADIANS
from .._inputs.tables import Bounds, as_floats, not_finite
from .angles import Angles
from .ball import Ball
from .minkowski import Embedded, root_upward

EARTH_RADIUS = 6_371_008.8  # metres
UNIT_CUBE = [-1.000001] * 3, [1.000001] * 3
FLOAT32_ROOM = 1 + 2.0**-22  # a pole that was rounded to float32 is still a latitude
FEW = 0.05  # of the rows: so few impossible latitudes are faults of those rows, not of the columns
MOST_BANDS = 2**29  # src/_core/geometry/bands.pxd


class Sphere(Embedded):
    """The great-circle distance on a sphere of this radius."""

    finds_columns_by_name = True
    measures_straight_lines = True

    def __init__(self, metric: str, angle_unit: str, radius: float, eps_unit: str) -> None:
        super().__init__(metric)
        self.angle_unit, self.radius, self.eps_unit = angle_unit, radius, eps_unit
        self.in_degrees = angle_unit == DEGREES
        self.turn = 360.0 if self.in_degrees else 2 * math.pi
        self.pole = self.turn / 4 * FLOAT32_ROOM

    def to_degrees(self, angles: Floats) -> Floats:
        return angles if self.in_degrees else np.degrees(angles)

    def to_radians(self, angles: Floats) -> Floats:
        return np.radians(angles) if self.in_degrees else angles

    # Reading

    def crs_of_table(self, given: Any) -> Any:
        return WGS_84

    def crs_to_match(self, given: Any) -> Any:
        return None

    def coordinate_names(self, n_columns: int) -> list[str]:
        return ["lat", "lon"]

    def check_columns(self, n_columns: int) -> None:
        if n_columns != 2:
            raise ValueError(
                f"metric={self.metric!r} needs 2 columns, latitude and longitude, or a frame that names them; "
                f"got {n_columns}."
            )

    def check_values(self, table: Any) -> None:
        angles = self.as_angles(table, SERIAL).values
        if not (np.isfinite(angles).all() and np.abs(angles[:, 0]).max(initial=0) <= self.pole):
            raise self.bad_values(angles)

    def bad_values(self, table: Floats) -> ValueError:
        if not np.isfinite(table).all():
            return not_finite(table)
        latitudes, longitudes = np.abs(table).T
        impossible = latitudes > self.pole
        row, count = np.argmax(impossible), np.count_nonzero(impossible)
        are_many = count > FEW * len(table)
        if are_many and not self.in_degrees and (longitudes.max() > self.pole or latitudes.max() > self.turn):
            cause = 'metric="haversine" takes radians; for degrees, with eps in metres, use metric="geographic"'
        elif 2 * count > len(table) and np.median(latitudes) > 360:
            cause = 'these look like projected coordinates, which take metric="euclidean"'
        elif are_many and (longitudes[impossible] <= self.pole).all() and latitudes.max() <= 360:
            cause = "the columns may be swapped: the order is latitude, longitude"
            cause += "" if self.in_degrees else ', in radians (metric="geographic" takes degrees)'
        else:
            cause = f"it may be a code for no position. Drop such rows ({count:,} of {len(table):,})"
        return ValueError(f"Row {row} has latitude {table[row, 0]:.9g}, which does not exist: {cause}.")

    # The neighbour rule

    def as_angles(self, table: Any, pool: ThreadPool) -> Angles:
        self.check_columns(table.shape[1])
        return Angles(as_floats(table.toarray() if sparse.issparse(table) else table, pool), self.in_degrees, self.pole)

    def embed(self, table: Any, eps: float, pool: ThreadPool, are_new: bool = False) -> tuple[Any, Bounds | None]:
        angles = self.as_angles(table, pool).values
        vectors = np.empty((len(angles), 3))
        if not all(pool.over(len(vectors), to_unit_vectors, angles, self.in_degrees, self.pole, vectors)):
            raise self.bad_values(angles)
        return vectors, UNIT_CUBE

    def ball(self, eps: float, n_columns: int) -> Ball:
        angle = eps / self.radius
        chord = 2 * math.sin(angle / 2) if angle < math.pi else 2.000001  # rounding must not part the antipodes
        return Ball(max(chord, 5e-324), 3, on_sphere=True)

    def to_distances(self, reduced: Floats) -> Floats:
        return _to_angles(root_upward(reduced)) * (self.radius * (1 + 2.0**-50))  # with room for the way back

    def count_bands(self, side: float) -> int:
        return _count_bands(side / self.radius)

    # Centres

    def positions(self, table: Floats) -> Floats:
        return self.embed(table, 1, SERIAL)[0]

    def centres(self, means: Floats, members: Floats) -> tuple[Floats, Floats]:
        lengths = np.linalg.norm(means, axis=1, keepdims=True)
        vectors = np.where(lengths > 1e-12, means / lengths.clip(1e-12), members)  # a ring round the globe has no mean
        x, y, z = vectors.T
        radians = np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
        return vectors, radians * (self.turn / (2 * math.pi))

    def from_straight_lines(self, lengths: Floats) -> Floats:
        return _to_angles(lengths) * self.radius


SPHERES = {
    "geographic": Sphere("geographic", DEGREES, EARTH_RADIUS, "m"),
    "haversine": Sphere("haversine", RADIANS, 1.0, "radians"),
}


def count_bands_of(ball: Ball) -> int:
    """`Geometry.count_bands`, for cells as wide as the radius of a ball."""
    return _count_bands(2 * math.asin(min(ball.eps / 2, 1))) if ball.on_sphere else 0


def _count_bands(angle: float) -> int:
    if angle < math.pi / MOST_BANDS:
        raise ValueError("eps is too small for a grid of latitudes: its cells would be under 4 cm wide.")
    return max(1, round(math.pi / angle))


def _to_angles(chords: Floats) -> Floats:
    return 2 * np.arcsin((chords / 2).clip(max=1))
