"""Small helpers for the tests of the clock."""

import numpy as np
import pytest

YEAR = 365 * 86_400
SPOT = [0.0, 0.0]

either_way = pytest.mark.parametrize("singly", [True, False], ids=["one a call", "batches"])


def told(events):
    return [(event.kind, event.cluster, *event.others) for event in events]


def send(stream, ids, times, singly=True, place=SPOT, **options):
    ids = list(ids)
    times = np.broadcast_to(times, len(ids)).tolist()
    if not singly:
        return stream.update([place] * len(ids), ids, times, **options)
    return [event for row in zip(ids, times, strict=True) for event in stream.update(place, *row, **options)]


def skipped(stream):
    return {reason: count for reason, count in stream.skipped.items() if count}


def wrong_offsets(rng, n, share, least=60):
    """By a minute to decades, ahead or behind; often many share one."""
    choices = np.exp(rng.uniform(np.log(least), np.log(30 * YEAR), rng.choice([1, 3, n])))
    choices *= rng.choice([[1, 1], [-1, -1], [1, -1]])[rng.integers(0, 2, len(choices))]
    offsets = np.zeros(n)
    offsets[: int(share * n)] = np.round(rng.choice(choices, int(share * n)))
    return rng.permutation(offsets) if rng.random() < 0.7 else np.roll(offsets, rng.integers(n))
