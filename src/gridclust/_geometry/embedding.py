"""A metric as a p-norm between points at every distance, for the calls that have no eps."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from scipy import sparse

from .._base.digests import digest_rows
from .._base.threads import ThreadPool
from .._base.types import Array, Floats
from .ball import MINKOWSKI, Ball
from .base import Geometry
from .cosine import Cosine, _find_zero_rows
from .minkowski import SquaredEuclidean
from .scaling import Scaling
from .sphere import Sphere

KEPT_BITS = 32  # of a distance between scaled points


class Embedding:
    """That of a p-norm. Distances are rounded to the nearest, as other libraries compute them, so ties are the same."""

    apart_distance = math.inf  # of the rows that `find_apart` gives, from every other row

    def __init__(self, geometry: Geometry, ball: Ball) -> None:
        self.geometry, self.ball = geometry, ball
        self._power = ball.p if ball.p < math.inf else 1.0

    def embed(self, table: Floats, pool: ThreadPool) -> Floats:
        return self.geometry.embed(table, 1, pool)[0]

    def find_apart(self, table: Floats) -> Array | None:
        """Flags for the rows that no point can stand for. None if there are none."""
        return None

    def to_distances(self, reduced: Floats) -> Floats:
        if self.ball.norm == MINKOWSKI:
            return reduced ** (1 / self._power)
        return np.sqrt(reduced) if self._power == 2 else reduced

    def to_reduced(self, distances: Floats) -> Floats:
        return distances**self._power


class _Squares(Embedding):
    def to_distances(self, reduced: Floats) -> Floats:
        return reduced

    def to_reduced(self, distances: Floats) -> Floats:
        return distances


class _Directions(Embedding):
    apart_distance = 1.0

    def find_apart(self, table: Floats) -> Array | None:
        are_zero = _find_zero_rows(table)
        return are_zero if are_zero.any() else None

    def to_distances(self, reduced: Floats) -> Floats:
        return reduced / 2

    def to_reduced(self, distances: Floats) -> Floats:
        return distances * 2


class _Arcs(Embedding):
    geometry: Sphere

    def to_distances(self, reduced: Floats) -> Floats:
        return self.geometry.from_straight_lines(np.sqrt(reduced))

    def to_reduced(self, distances: Floats) -> Floats:
        """It keeps growing beyond the antipode."""
        half_turns = distances / (math.pi * self.geometry.radius)
        return np.square(2 * np.sin(half_turns.clip(max=1) * (math.pi / 2))) * half_turns.clip(min=1)


class _ScaledColumns(Embedding):
    def __init__(self, geometry: Geometry, scaling: Scaling) -> None:
        super().__init__(geometry, Ball(1, max(2, len(scaling.centre)), scaling.map.p))
        self._scaling = scaling

    def embed(self, table: Floats, pool: ThreadPool) -> Floats:
        return self._scaling.embed(self._scaling.read(table, pool), pool)

    def to_distances(self, reduced: Floats) -> Floats:
        """Without the last bits, in which scaling has made equal distances differ."""
        fractions, exponents = np.frexp(super().to_distances(reduced))
        return np.ldexp(np.rint(fractions * 2.0**KEPT_BITS), exponents - KEPT_BITS)


EMBEDDINGS = {SquaredEuclidean: _Squares, Cosine: _Directions, Sphere: _Arcs}


def fit_metric(geometry: Geometry, table: Any, pool: ThreadPool) -> tuple[dict[str, Any], Embedding | None]:
    """The metric's parameters for a finite table, and its embedding if it has one. Both ignore the rows' order."""
    if sparse.issparse(table):
        return geometry.search_parameters(table), None
    if geometry.has_kernel(table):
        kind = EMBEDDINGS.get(type(geometry), Embedding)
        return dict(geometry.parameters), kind(geometry, geometry.ball(1, table.shape[1]))
    if not geometry.is_usually_scaled:
        return geometry.search_parameters(table), None
    table = table.take(np.argsort(digest_rows(table)), axis=0)  # variances and the centre round by the order
    parameters = geometry.search_parameters(table)
    scaling = geometry.scaling(table, parameters, pool)
    return parameters, None if scaling is None else _ScaledColumns(geometry, scaling)
