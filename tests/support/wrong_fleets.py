"""Seeded fleets with some wrong clocks, and what they cost a stream. Nothing here knows the rule of the clock."""

import functools
from typing import NamedTuple

import numpy as np
import pandas as pd

from asv_benchmarks.benchmarks import workloads
from gridclust import ClusterStream
from lost_rows import find_lost_rows, split_into_calls

WINDOW = 60
ERRORS = {  # the least and the most by which a clock is off, in windows
    "half a window to 3": (0.5, 3),
    "3 to 30 windows": (3, 30),
    "up to decades": (30, 30 * 365 * 1440),
}
TRAFFIC = ("steady", "outage", "slow return", "lull")
REAL_WINDOWS = {"bus_austin": 300, "ais_ny_harbor": 600}  # seconds
ROWS_OF_A_STRETCH = 4000


class Fleet(NamedTuple):
    """Rows in their true order."""

    ids: np.ndarray
    said: np.ndarray
    true: np.ndarray
    seconds: float  # in a batch; 0 for one report a call
    wrong_from: float


def _log_uniform(rng, least, most, size=None):
    return np.exp(rng.uniform(np.log(least), np.log(most), size))


def report_times(rng, n, length):
    """Each device has a pace of its own, in some fleets less than one report a window. Returns times and ids."""
    paces = [(0.1, 0.3), (0.1, 0.9), (0.5, 0.95), (0.3, 2)] if n < 100 else [(1, 3), (0.5, 6), (3, 6), (2, 20)]
    least, most = paces[rng.integers(4)]
    intervals = WINDOW * _log_uniform(rng, least, most, n)
    times = [np.arange(interval * rng.random(), length, interval) for interval in intervals]
    ids, times = np.repeat(np.arange(n), list(map(len, times))), np.concatenate(times)
    return np.sort(times), ids[np.argsort(times)]


def _with_traffic(rng, traffic, n, times, ids):
    """Halfway, all devices or most of them fall silent for a while."""
    start, length = WINDOW * rng.uniform(8, 9), WINDOW * _log_uniform(rng, 1, 100)
    if traffic == "steady":
        is_heard = (times / (WINDOW * rng.uniform(4, 16, n))[ids] + rng.random(n)[ids]) % 1 < rng.choice([0.85, 1])
    elif traffic == "lull":
        is_heard = (rng.random(n) < 0.25)[ids] | (times < start) | (times > start + WINDOW * rng.uniform(2, 6))
    else:
        back = start + rng.random(n) * WINDOW * rng.uniform(1, 6) * (traffic == "slow return")
        is_heard, times = (times < start) | (times > back[ids]), times + length * (times >= start)
    return times[is_heard], ids[is_heard]


def _are_good_ones_always_most(ids, times, is_wrong):
    """Of those heard in the window round each wrong row."""
    for middle in times[is_wrong]:
        is_heard = np.abs(times - middle) < WINDOW / 2
        if len(set(ids[is_heard & ~is_wrong])) <= len(set(ids[is_heard & is_wrong])):
            return False
    return True


def _draw_offsets(rng, errors, n):
    sizes = WINDOW * _log_uniform(rng, *ERRORS[errors], rng.choice([1, n]))
    return sizes * rng.choice([[1, 1], [-1, -1], [1, -1]])[rng.integers(0, 2, n)]


def draw_fleet(seed, errors, traffic, are_always_most=True, is_large=False):
    """Up to 40% are wrong, ahead or behind: from the start or midway, and for good or for a while.

    `are_always_most` says whether the good devices are most of those heard at all times, or at some time are not.
    In a fleet that `is_large`, most devices report less than once a window.
    """
    rng = np.random.default_rng([seed, list(ERRORS).index(errors), TRAFFIC.index(traffic)])
    while True:
        n = int(rng.choice([100, 250] if is_large else [5, 10, 20, 40]))
        times, ids = _with_traffic(rng, traffic, n, *report_times(rng, n, 20 * WINDOW))
        offsets = _draw_offsets(rng, errors, n)
        start = WINDOW * rng.choice([0, rng.uniform(3, 9)])
        end = start + WINDOW * rng.choice([np.inf, np.inf, rng.uniform(0.3, 8)])
        is_wrong = (ids < int(n * rng.choice([0.2, 0.3, 0.4]))) & (start <= times) & (times < end)
        seconds = float(rng.choice([0, 0, 5, 15, 30]))
        if is_wrong.any() and _are_good_ones_always_most(ids, times, is_wrong) == are_always_most:
            return Fleet(ids, 1e4 + times + offsets[ids] * is_wrong, 1e4 + times, seconds, 1e4 + start)


@functools.cache
def read_feed(name):
    """Ids and times in order. The times are scaled, so that the feed's usual window is WINDOW."""
    table = workloads.read(name).sort_values("time", kind="stable")
    seconds = (table["time"] - table["time"].iloc[0]).dt.total_seconds().to_numpy()
    return pd.factorize(table["id"])[0], seconds * WINDOW / REAL_WINDOWS[name]


def draw_real_fleet(seed, errors, name):
    """A stretch of a real feed, at any hour. Up to 40% of its devices are wrong, from the start or midway."""
    rng = np.random.default_rng([seed, list(ERRORS).index(errors), list(REAL_WINDOWS).index(name)])
    ids, times = read_feed(name)
    first = min(times.searchsorted(rng.uniform(0, times[-1] - 40 * WINDOW)), len(times) - ROWS_OF_A_STRETCH)
    ids, times = pd.factorize(ids[first:][:ROWS_OF_A_STRETCH])[0], times[first:][:ROWS_OF_A_STRETCH] - times[first]
    n, start = ids.max() + 1, times[-1] * rng.choice([0, rng.uniform(0.1, 0.6)])
    is_wrong = (rng.permutation(n) < n * rng.choice([0.05, 0.2, 0.4]))[ids] & (times >= start)
    said = times + _draw_offsets(rng, errors, n)[ids] * is_wrong
    return Fleet(ids, 1e4 + said, 1e4 + times, float(rng.choice([0, 0, 5, 15])), 1e4 + start)


def lost_rows_of(fleet):
    return find_lost_rows(fleet.ids, fleet.said, fleet.true, WINDOW, fleet.seconds)


def false_crowds_of(fleet):
    """The rows that are a window or more off lie on one spot, and the others apart. Returns the crowds found there."""
    is_off = np.abs(fleet.said - fleet.true) >= WINDOW
    places, stream, crowds = np.where(is_off, -1, fleet.ids)[:, None] * [5.0, 0], ClusterStream(1, 2, WINDOW), []
    for rows in split_into_calls(fleet.true, fleet.seconds):
        events = stream.update(places[rows], fleet.ids[rows], fleet.said[rows])
        if fleet.true[rows.start] - fleet.true[0] >= 2 * WINDOW:  # the stream is running
            crowds += [(rows, event) for event in events if event.kind == "formed"]
    return crowds
