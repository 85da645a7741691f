"""A fleet that is dated ahead from its first report and then corrected, and the archives that look like it."""

import pickle
from collections import Counter

import numpy as np
import pytest

import oracle
from feeds import AWAY, SPOT, YEAR, either_way, send, skipped
from gridclust import ClusterStream
from windowless_oracle import NaiveWindowless


def started_ahead(n_rounds, singly=False, window=None, n=10, offsets=YEAR):
    stream = ClusterStream(1, 3, window)
    for time in range(-10 * n_rounds, 0, 10):
        send(stream, range(n), time + offsets, singly)
    return stream


def rounds_to_recover(stream, singly=False, n=10, start=0):
    for count in range(1, 1100):
        time = start + 10 * count
        send(stream, range(n), time, singly, place=AWAY)
        if stream.snapshot()[["x", "time"]].tolist() == [(9, time)] * n and (n == 1 or stream.clock == time):
            return count
    return None


@either_way
@pytest.mark.parametrize("n", [1, 2, 10])
@pytest.mark.parametrize(("n_wrong", "n_needed"), [(1, 8), (10, 21), (2000, 1027)])
def test_it_recovers_after_twice_its_history(n_wrong, n_needed, n, singly):
    stream = started_ahead(n_wrong, singly, n=n)
    assert rounds_to_recover(stream, singly, n) == pytest.approx(n_needed, abs=2 * (n_wrong > 512))
    assert skipped(stream) == {}


@either_way
@pytest.mark.parametrize("n_wrong", [1, 10, 2000])
def test_with_a_window_it_recovers_at_once(n_wrong, singly):
    stream = started_ahead(n_wrong, singly, window=30)
    assert rounds_to_recover(stream, singly) <= 2
    assert set(skipped(stream)) == {"early"}  # the last of the wrong reports


@either_way
@pytest.mark.parametrize(
    "years",
    [[1] * 7 + [0] * 3, [0] * 3 + [1] * 7, [-50] + [1] * 9, [1] * 9 + [9], range(1, 11), range(10, 0, -1)],
    ids=str,
)
def test_it_recovers_if_the_clocks_were_not_all_wrong_alike(years, singly):
    assert rounds_to_recover(started_ahead(10, singly, offsets=YEAR * np.array(years)), singly) is not None


@either_way
def test_it_recovers_from_a_later_error_too(singly):
    stream = started_ahead(10, singly, offsets=20 * YEAR)
    rounds_to_recover(stream, singly)
    send(stream, range(10), YEAR, singly)
    assert rounds_to_recover(stream, singly, start=300) == 1


def test_it_recovers_in_a_replay():
    stream, times = started_ahead(10), np.arange(1000) // 10 * 10
    list(stream.replay(np.full((1000, 2), 9), np.arange(1000) % 10, times, step=10))
    assert (stream.snapshot()[["x", "time"]].tolist(), stream.clock, skipped(stream)) == ([(9, 990)] * 10, 990, {})


@either_way
@pytest.mark.parametrize("kind", ["short", "sent again", "newest first", "of a few", "among live rows", "with now"])
def test_an_archive_moves_nothing(kind, singly):
    stream, rising = started_ahead(10, singly), range(0, 1000, 10)
    times = {"short": rising[:20], "sent again": [*rising[:20]] * 5, "newest first": rising[::-1]}.get(kind, rising)
    ids, now = range(5 if kind == "of a few" else 10), YEAR if kind == "with now" else None
    for time in times:
        assert send(stream, ids, time, singly, place=AWAY, now=now) == []
        if kind == "among live rows" and time % 200 == 0:
            send(stream, [0], YEAR - 9 + time / 200)
        assert stream.clock >= YEAR - 10
    assert (stream.snapshot()["x"].max(), skipped(stream)) == (0, {"stale": len(ids) * len(times)})


@pytest.mark.parametrize("n_calls", [1, 300])
def test_a_long_backlog_that_is_sent_again_moves_nothing(n_calls):
    stream, rows = ClusterStream(1, 3), np.arange(9000)
    for part in np.split(rows, n_calls):
        send(stream, part % 3, part // 3 * 10, singly=False)
    for part in np.split(rows[:-30], 299) * 2:
        send(stream, part % 3, part // 3 * 10, singly=False, place=AWAY)
        assert stream.clock == 29_990


def follow_the_oracle(seed):
    """A feed that changes between a few clocks, with stragglers, rows out of order and objects that come and go."""
    rng = np.random.default_rng(seed)
    n, stream, expected, offset = int(rng.choice([1, 3, 8])), ClusterStream(1, 2, grace=7), NaiveWindowless(), YEAR
    change = rng.integers(1, 12)
    for call in range(250):
        if call == change:
            offset, change = rng.choice([YEAR, YEAR - 900, 0, -YEAR]), call + rng.choice([2, 30, 100])
        names = rng.integers(0, n + 2 * (rng.random() < 0.03), rng.choice([1, n, 2 * n])).tolist()
        slips = rng.choice([0, -15, -200, YEAR, -YEAR], len(names), p=[0.95, 0.04, 0.004, 0.003, 0.003])
        times, active = (10 * call + offset + slips).tolist(), (rng.random(len(names)) < 0.95).tolist()
        now = 10 * call + offset if rng.random() < 0.005 else None
        if rng.random() < 0.005:
            expected.remove(names[:1])
            stream.remove(names[:1])
        rows = [(name, SPOT, *rest) for name, *rest in zip(names, times, active, strict=True)]
        expected.update(rows, -np.inf if now is None else now)
        stream.update([SPOT] * len(names), names, times, active=active, now=now)
        assert stream.clock == (expected.clock if expected.clock > -np.inf else None)
        assert stream.snapshot()[["id", "time"]].tolist() == [(report.name, report.time) for report in expected.live]
        assert Counter(stream.skipped) == expected.skipped
        if call % 7 == 0:
            stream = pickle.loads(pickle.dumps(stream))
    return expected.moves


@pytest.mark.parametrize("seed", oracle.seeds(60))
def test_such_feeds_follow_the_oracle(seed):
    follow_the_oracle(seed)


def test_those_feeds_start_anew_and_come_back():
    assert {"starts anew", "restored"} <= set(sum(map(follow_the_oracle, range(20)), Counter()))
