"""Small helpers for the tests of the clock."""

import numpy as np
import pytest

from gridclust import ClusterStream

HOUR, DAY, YEAR = 3600, 86_400, 365 * 86_400
SPOT, AWAY = [0.0, 0.0], [9.0, 9.0]

either_way = pytest.mark.parametrize("singly", [True, False], ids=["one a call", "batches"])


def told(events):
    return [(event.kind, event.cluster, *event.others) for event in events]


def send(stream, ids, times, singly=True, place=SPOT, **options):
    ids = list(ids)
    times = np.broadcast_to(times, len(ids)).tolist()
    if not singly:
        return stream.update([place] * len(ids), ids, times, **options)
    return [event for row in zip(ids, times, strict=True) for event in stream.update(place, *row, **options)]


def after_a_day(good, wrong=(), offset=0, with_now=False):
    """The good objects are a crowd, and the wrong ones are at another spot. The last reports are at 90."""
    stream = ClusterStream(1, 3, 30)
    for time in range(0, 100, 10):
        send(stream, wrong, time + offset, place=AWAY, now=time if with_now else None)
        send(stream, good, time, singly=False, now=time if with_now else None)
    return stream


def skipped(stream):
    return {reason: count for reason, count in stream.skipped.items() if count}


def wrong_offsets(rng, n, share, least=60):
    """By a minute to decades, ahead or behind; often many share one."""
    choices = np.exp(rng.uniform(np.log(least), np.log(30 * YEAR), rng.choice([1, 3, n])))
    choices *= rng.choice([[1, 1], [-1, -1], [1, -1]])[rng.integers(0, 2, len(choices))]
    offsets = np.zeros(n)
    offsets[: int(share * n)] = np.round(rng.choice(choices, int(share * n)))
    return rng.permutation(offsets) if rng.random() < 0.7 else np.roll(offsets, rng.integers(n))
