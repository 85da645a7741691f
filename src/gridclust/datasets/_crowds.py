"""A live feed of walkers and crowds."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Floats
from .._geometry.sphere import EARTH_RADIUS
from .._inputs.parameters import check_count

SOUTH_WEST, NORTH_EAST = np.array([-22.989528, -43.234763]), np.array([-22.964083, -43.183737])
METRES_A_DEGREE = np.array([1, math.cos(math.radians(-22.9768))]) * math.radians(EARTH_RADIUS)
# Metres north and east of the corner, and shares of the crowd objects. The first two are close enough to merge.
CROWDS = (((900, 1200), 0.2), ((900, 1290), 0.2), ((2100, 2700), 0.2), ((1100, 4200), 0.4))


class Round(NamedTuple):
    """One round of reports from :func:`simulate_crowds`, as a named tuple.

    Attributes
    ----------
    positions : ndarray of shape (n_reports, 2)
        Latitude and longitude, in degrees.
    ids : ndarray of shape (n_reports,)
        The object that sent each report.
    time : float
        Seconds since the first round.
    crowd : ndarray of shape (n_reports,)
        Each object's crowd, from 0 to 3, or -1 for a walker.

    Examples
    --------
    The first three fields are the arguments of :meth:`ClusterStream.update`.

    >>> from gridclust import ClusterStream, datasets
    >>> first = next(datasets.simulate_crowds(n_objects=100, n_in_crowds=0))
    >>> ClusterStream(eps=30, window=30, metric="geographic").update(*first[:3])
    []
    """

    positions: Floats
    ids: Array
    time: float
    crowd: Array


def simulate_crowds(
    n_objects: int = 5000,
    n_rounds: int = 100,
    *,
    n_in_crowds: int = 1000,
    crowd_rounds: tuple[int, int] = (20, 50),
    random_state: Any = 0,
) -> Iterator[Round]:
    """Simulate a live feed of walkers, among whom four crowds appear and disperse.

    This is the scenario of the DG2CEP paper: 14.8 km² in the south of Rio de Janeiro, with a round of reports every 5
    seconds. Walkers start anywhere and move 3 to 5 m a round. The crowds are 8 m across when they appear, and their
    members move outward at 2 to 4 m a round. Two of the crowds are close enough to merge.

    Parameters
    ----------
    n_objects : int, default=5000
        The number of walkers and members of crowds together.
    n_rounds : int, default=100
        The number of rounds.
    n_in_crowds : int, default=1000
        How many of the objects are in the crowds.
    crowd_rounds : tuple of two int, default=(20, 50)
        The first and the last round in which the crowds report.
    random_state : int, numpy.random.Generator or None, default=0
        The seed. None gives other data on each call.

    Returns
    -------
    rounds : iterator of Round
        Each has ``positions``, ``ids``, ``time`` and ``crowd``.

    Examples
    --------
    >>> from gridclust.datasets import simulate_crowds
    >>> for positions, ids, time, crowd in simulate_crowds(100, 3, n_in_crowds=40, crowd_rounds=(1, 1)):
    ...     print(time, positions.shape)
    0.0 (60, 2)
    5.0 (100, 2)
    10.0 (60, 2)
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
