"""The GPS log of a fleet of taxis."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._base.types import Array, Floats
from .._geometry.sphere import EARTH_RADIUS
from .._inputs.parameters import check_count

# Places are in metres along the streets of a square grid, and times in seconds since START.
START, DURATION, INTERVAL = np.datetime64("2025-06-06T18:00:00"), 4 * 3600, 30
BLOCK, BLOCKS = 250, np.array([20, 12])
SPEED, GPS_ERROR = 6, 5
# Each rank is a queue that starts at a junction and runs along a street. The last is the stadium's.
RANKS = BLOCK * np.array([[3, 3], [9, 6], [11, 5], [6, 10], [14, 9], [17, 2]])
QUEUES = np.array([[120, 0], [0, 160], [90, 0], [60, 0], [0, 80], [150, 0]])
RANK_SHARES = [0.2, 0.35, 0.2, 0.1, 0.15]
MATCH_ENDS, STADIUM_EMPTY = 2.5 * 3600, 3 * 3600
BREAKDOWN = 3600

ORIGIN, TILT = np.array([48.12, 11.53]), math.radians(12)
METRES_A_DEGREE = np.array([1, math.cos(math.radians(ORIGIN[0]))]) * math.radians(EARTH_RADIUS)
TO_NORTH_EAST = np.array([[math.sin(TILT), math.cos(TILT)], [math.cos(TILT), -math.sin(TILT)]])


def simulate_taxis(n_taxis: int = 200, *, random_state: Any = 0) -> Array:
    """Simulate the GPS log of a fleet of taxis, for one evening in an invented town.

    Each taxi reports every 30 seconds from 18:00 to 22:00, with an error of about 5 m. Between fares it queues at one
    of five ranks. A sixth queue forms at a stadium after 20:30, and is gone within the hour. Taxi 0 breaks down after
    19:00, and goes on reporting from that spot.

    Parameters
    ----------
    n_taxis : int, default=200
        The size of the fleet. Each taxi gives 480 rows.
    random_state : int, numpy.random.Generator or None, default=0
        The seed. None gives other data on each call.

    Returns
    -------
    taxis : structured ndarray of shape (480 * n_taxis,)
        In order of time, with the fields ``id``, ``time`` (a date without a zone), and ``lat`` and ``lon`` in degrees.
        pandas and Polars take it directly.

    Examples
    --------
    >>> from gridclust.datasets import simulate_taxis
    >>> taxis = simulate_taxis()
    >>> len(taxis), taxis.dtype.names
    (96000, ('id', 'time', 'lat', 'lon'))
    """
    n_taxis, rng = check_count(n_taxis, "n_taxis"), np.random.default_rng(random_state)
    fields = [("id", np.int64), ("time", "datetime64[us]"), ("lat", float), ("lon", float)]
    table = np.empty((n_taxis, DURATION // INTERVAL), fields)
    for taxi, rows in enumerate(table):
        seconds = np.arange(0, DURATION, INTERVAL) + rng.integers(INTERVAL)
        times, places = _plan_evening(rng, breaks_down=taxi == 0)
        metres = np.column_stack([np.interp(seconds, times, axis) for axis in places.T])
        metres += rng.normal(0, GPS_ERROR, metres.shape)
        rows["id"], rows["time"] = taxi, START + seconds.astype("timedelta64[s]")
        rows["lat"], rows["lon"] = (ORIGIN + metres @ TO_NORTH_EAST / METRES_A_DEGREE).T
    return table.ravel()[np.argsort(table["time"].ravel(), kind="stable")]


def _plan_evening(rng: np.random.Generator, breaks_down: bool) -> tuple[Floats, Floats]:
    """The times and places between which one taxi moves in straight lines."""
    times, places = [-rng.uniform(1800, 3600)], [BLOCK * rng.integers(BLOCKS + 1)]  # it is under way at the start

    def move(place: Array, seconds: float | None = None) -> None:
        times.append(times[-1] + (np.abs(place - places[-1]).sum() / SPEED if seconds is None else seconds))
        places.append(place)

    def drive(junction: Array) -> None:
        move(np.where(rng.permutation([True, False]), junction, places[-1]))  # to the one corner of the route
        move(junction)

    while times[-1] < DURATION:
        drive(BLOCK * rng.integers(BLOCKS + 1))
        if breaks_down and times[-1] > BREAKDOWN:
            move(places[-1] + [BLOCK / 2, 0])
            break
        rank = rng.choice(len(RANK_SHARES), p=RANK_SHARES)
        arrival = times[-1] + np.abs(RANKS[-1] - places[-1]).sum() / SPEED
        if MATCH_ENDS < arrival < STADIUM_EMPTY and rng.random() < 0.7:
            rank = -1
        drive(RANKS[rank])
        move(RANKS[rank] + QUEUES[rank])
        move(RANKS[rank], seconds=rng.uniform(300, 900))  # it creeps from the end of the queue to its head
    return np.array(times), np.array(places, float)
