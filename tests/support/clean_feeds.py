"""Seeded fleets whose clocks are all right, delivered in several ways. Nothing here knows the rule of the clock."""

from typing import NamedTuple

import numpy as np

from gridclust import ClusterStream
from wrong_fleets import WINDOW, report_times

LENGTH = 40 * WINDOW


class Shortfall(NamedTuple):
    """Of a run, against a clock that is the latest time that two objects have reached."""

    behind: float  # the share of calls after which the clock is a window or more behind that
    missing: float  # the share of the objects that should be live and are not, on average over the calls


def _cut(arrivals, cuts):
    order = np.argsort(arrivals, kind="stable")
    return np.split(order, arrivals[order].searchsorted(cuts))


def polled(rng, ids, times, every, delay=0):
    """Each call has the rows that arrived since the last. `every` and the longest `delay` are in windows."""
    return _cut(times + delay * WINDOW * rng.random(len(times)), np.arange(0, LENGTH, every * WINDOW))


def polled_at_random(rng, ids, times, every):
    return _cut(times, np.cumsum(rng.exponential(every * WINDOW, int(2 * LENGTH / WINDOW / every))))


def stalled(rng, ids, times, every, delay=0):
    """One call comes one to four windows after the last, and catches up."""
    cuts = np.arange(0, LENGTH, every * WINDOW)
    cuts = cuts[(cuts < 5 * WINDOW) | (cuts > rng.uniform(6, 9) * WINDOW)]
    return _cut(times + delay * WINDOW * rng.random(len(times)), cuts)


def uploaded(rng, ids, times, every):
    """Each device sends what it has gathered, at a moment of its own. The calls are a tenth of a window apart."""
    phases = WINDOW * every * rng.random(ids.max() + 1)[ids]
    return _cut(times + (phases - times) % (every * WINDOW), np.arange(0, LENGTH, WINDOW / 10))


def overlapping(rng, ids, times, every, span):
    """Each call has the rows of the last `span` windows."""
    ends = np.arange(0, LENGTH, every * WINDOW)
    return map(np.arange, times.searchsorted(ends - span * WINDOW), times.searchsorted(ends))


def listed(rng, ids, times, every, parked=0):
    """Each call lists every object's last row. A share of them is `parked`: those stopped before the first call."""
    n, start = ids.max() + 1, LENGTH / 2
    stops = np.where(np.arange(n) < min(parked * n, n - 3), rng.uniform(0, start, n), np.inf)
    last = np.full(n, -1)
    for number, rows in enumerate(polled(rng, ids, times, every)):
        rows = rows[times[rows] < stops[ids[rows]]]
        last[ids[rows]] = rows
        if number * every * WINDOW >= start:
            yield rng.permutation(last[last >= 0])


def draw_calls(seed, deliver, is_large):
    """Ids and times for each call. In a fleet that `is_large`, most devices report less than once a window."""
    rng = np.random.default_rng(seed)
    times, ids = report_times(rng, int(rng.choice([100, 250] if is_large else [5, 10, 40])), LENGTH)
    return [(ids[rows], times[rows]) for rows in deliver(rng, ids, times) if len(rows)]


def shortfall_of(calls):
    stream, behind, missing = ClusterStream(1, 1, WINDOW), [], []
    latest = np.full(max(ids.max() for ids, _ in calls) + 1, -np.inf)
    for ids, times in calls:
        stream.update(ids[:, None] * [5.0, 0], ids, times)
        np.maximum.at(latest, ids, times)
        if (clock := np.sort(latest)[-2]) > -np.inf:
            behind.append(stream.clock is None or clock - stream.clock >= WINDOW)
            missing.append(np.mean(stream.labels(np.flatnonzero(clock - latest < WINDOW)) < 0))
    return Shortfall(np.mean(behind), np.mean(missing))
