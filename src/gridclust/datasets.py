"""Simulated feeds."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ._base.types import Array, Floats
from ._geometry.sphere import EARTH_RADIUS
from ._inputs.parameters import check_count

__all__ = ["Round", "simulate_crowds"]

SOUTH_WEST, NORTH_EAST = np.array([-22.989528, -43.234763]), np.array([-22.964083, -43.183737])
METRES_A_DEGREE = np.array([1, math.cos(math.radians(-22.9768))]) * math.radians(EARTH_RADIUS)
# Metres north and east of the corner, and shares of the crowd objects. The first two are close enough to merge.
CROWDS = (((900, 1200), 0.2), ((900, 1290), 0.2), ((2100, 2700), 0.2), ((1100, 4200), 0.4))


class Round(NamedTuple):
    """One round of reports. It unpacks into ``stream.update(*round[:3])``."""

    positions: Floats
    """(latitude, longitude) in degrees."""
    ids: Array
    time: float
    """In seconds."""
    crowd: Array
    """Each object's crowd, 0 to 3, or -1 for a walker."""


def simulate_crowds(
    n_objects: int = 5000,
    n_rounds: int = 100,
    *,
    n_in_crowds: int = 1000,
    crowd_rounds: tuple[int, int] = (20, 50),
    random_state: Any = 0,
) -> Iterator[Round]:
    """The scenario of the DG2CEP paper, round by round: 14.8 km² in the south of Rio de Janeiro, and a round each 5 s.

    Walkers start anywhere and move 3 to 5 m a round. `n_in_crowds` of the `n_objects` report only in `crowd_rounds`,
    both ends included. They appear as four crowds, each 8 m across, and drift apart at 2 to 4 m a round.
    """
    check_count(n_in_crowds, "n_in_crowds", least=0)
    check_count(n_objects, "n_objects", least=n_in_crowds)
    check_count(n_rounds, "n_rounds", least=0)
    return _rounds(n_objects, n_rounds, n_in_crowds, crowd_rounds, np.random.default_rng(random_state))


def _rounds(
    n_objects: int, n_rounds: int, n_in_crowds: int, crowd_rounds: tuple[int, int], rng: np.random.Generator
) -> Iterator[Round]:
    def headings(n: int) -> Floats:
        angles = rng.uniform(0, 2 * math.pi, n)
        return np.column_stack([np.cos(angles), np.sin(angles)])

    area, n_walkers = (NORTH_EAST - SOUTH_WEST) * METRES_A_DEGREE, n_objects - n_in_crowds
    centres, shares = zip(*CROWDS, strict=True)
    crowds = np.array(shares).cumsum().searchsorted((np.arange(n_in_crowds) + 0.5) / max(n_in_crowds, 1))
    gathered = np.array(centres)[crowds] + headings(n_in_crowds) * 4 * np.sqrt(rng.random((n_in_crowds, 1)))
    metres = np.vstack([rng.random((n_walkers, 2)) * area, gathered])
    crowds, heading = np.concatenate([np.full(n_walkers, -1), crowds]), headings(n_objects)
    for number in range(n_rounds):
        n = n_objects if crowd_rounds[0] <= number <= crowd_rounds[1] else n_walkers
        inside = area - np.abs(metres[:n] % (2 * area) - area)  # walkers bounce off the edges
        yield Round(SOUTH_WEST + inside / METRES_A_DEGREE, np.arange(n), 5.0 * number, crowds[:n].copy())
        metres[:n] += heading[:n] * (rng.uniform(2, 4, n) + (crowds[:n] < 0))[:, None]
