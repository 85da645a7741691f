"""The promises of the clock on random feeds, checked directly and not through an oracle."""

import numpy as np
import pytest

import oracle
from feeds import SPOT, either_way, skipped, wrong_offsets
from gridclust import ClusterStream


def calls_of(n_rows, size):
    return [np.arange(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def rows_of(stream, ids):
    snapshot = np.sort(stream.snapshot(), order="id")
    return snapshot[np.isin(snapshot["id"], ids)][["id", "x", "y", "time", "core"]].tolist()


@pytest.mark.parametrize("window", [20, None])
@pytest.mark.parametrize("seed", oracle.seeds(40))
def test_a_minority_that_goes_wrong_changes_no_event(seed, window):
    """The wrong devices keep to themselves, since without a window they stay live. Later they are right again."""
    rng = np.random.default_rng(seed)
    n, size = int(rng.choice([10, 30, 100])), int(rng.choice([1, 7, 100]))
    offsets = wrong_offsets(rng, n, rng.choice([0.05, 0.2, 0.4]))
    phases, is_good = np.sort(rng.random(n)) * rng.choice([0, 5]), offsets == 0
    places = np.where(is_good[:, None], rng.random((n, 2)) * (n / 2) ** 0.5, 100 + 5 * np.arange(n)[:, None])
    stream, alone = (ClusterStream(1, 3, window, min_duration=12, grace=7) for _ in range(2))
    for start in range(0, 160, 5):
        places += rng.normal(0, 0.1, (n, 2))
        is_wrong = ~is_good & (40 <= start < 140)
        times = start + phases + offsets * is_wrong
        for rows in calls_of(n, size):
            events, good = stream.update(places[rows], rows, times[rows]), rows[~is_wrong[rows]]
            assert events == alone.update(places[good], good, times[good]) or start >= 140
            assert stream.clock == alone.clock or start >= 140
        assert rows_of(stream, np.flatnonzero(~is_wrong)) == rows_of(alone, np.flatnonzero(~is_wrong))
    assert sum(stream.skipped.values()) <= 20 * np.count_nonzero(~is_good)


@pytest.mark.parametrize("order", ["by id", "by id, newest first", "shuffled", "backfill", "sent again", "delayed"])
@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("seed", oracle.seeds(4))
def test_without_a_window_the_order_of_a_clean_table_does_not_matter(seed, size, order):
    """Each object is at its newest row, each older row is stale, and the clock is the time that two have reached."""
    rng = np.random.default_rng(seed)
    ids, times = rng.integers(0, 12, 300), np.cumsum(rng.exponential(1, 300))
    rows = {
        "by id": np.lexsort((times, ids)),
        "by id, newest first": np.lexsort((-times, ids)),
        "shuffled": rng.permutation(300),
        "backfill": np.roll(np.arange(300), 150),
        "sent again": np.arange(450) % 300,
        "delayed": np.argsort(times + 40 * rng.random(300)),
    }[order]
    stream, newest, n_stale = ClusterStream(1, 3), {}, 0
    for call in calls_of(len(rows), size):
        stream.update([SPOT] * len(call), ids[rows[call]], times[rows[call]])
        for name, time in zip(ids[rows[call]], times[rows[call]], strict=True):
            n_stale += time < newest.get(name, time)
            newest[name] = max(time, newest.get(name, time))
        assert dict(stream.snapshot()[["id", "time"]].tolist()) == newest
        assert (stream.clock, stream.skipped["stale"]) == ((sorted(newest.values())[-2:-1] or [None])[0], n_stale)


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize("seed", oracle.seeds(4))
def test_without_a_window_tracks_sorted_by_id_may_begin_at_any_time(seed, size):
    rng = np.random.default_rng(seed)
    ids, times = np.repeat(np.arange(12), 20), (rng.integers(0, 5000, (12, 1)) + 10 * np.arange(20)).ravel()
    stream = ClusterStream(1, 3)
    for rows in calls_of(len(ids), size):
        stream.update([SPOT] * len(rows), ids[rows], times[rows])
    assert stream.snapshot()["time"].tolist() == times[19::20].tolist()
    assert (stream.clock, skipped(stream)) == (np.sort(times[19::20])[-2], {})


@pytest.mark.parametrize("window", [20, None])
@pytest.mark.parametrize("seed", oracle.seeds(20))
def test_a_clean_feed_with_gaps_skips_nothing(seed, window):
    """Gaps come at any moment, also while the vote on the last one is pending, and often few objects come back."""
    rng = np.random.default_rng(seed)
    for _ in range(10):
        n, has_ids, size = int(rng.choice([3, 5, 8, 30])), rng.random() < 0.85, rng.choice([1, 1, 3])
        stream, time, pace, share = ClusterStream(1, 2, window), 0, rng.choice([1, 3, 12]), rng.choice([0.03, 0.15])
        for call in range(80):
            if call % 20 == 0:
                fleet = rng.permutation(n)[: rng.choice([1, 2, 3, n, n])]
            time += int(rng.integers(0, pace + 1)) + int(rng.choice([25, 45, 500])) * int(rng.random() < share)
            ids = rng.choice(fleet, size).tolist()
            stream.update([[3.0 * name * (name % 2), 0] for name in ids], ids if has_ids else None, time)
        stream.update([SPOT] * 300, list(range(300)) if has_ids else None, time)
        assert (stream.clock, skipped(stream)) == (time, {})


@either_way
@pytest.mark.parametrize("first_wrong", [0, 50])
@pytest.mark.parametrize("offsets", [[18], [25], [20, 40, 60, 80], [28, 56, 84, 112], range(10, 90, 10)], ids=str)
@pytest.mark.parametrize("in_a_row", [False, True])
@pytest.mark.parametrize("seed", oracle.seeds(2))
def test_clocks_that_are_a_little_fast_cost_the_others_no_row(seed, in_a_row, offsets, first_wrong, singly):
    """One report a call, their first reports look like a lull. Two rounds later the others are all live for good."""
    rng, stream = np.random.default_rng(seed), ClusterStream(1, 3, 30)
    offsets = np.append(np.zeros(60), np.sort(np.resize(offsets, 40)))
    offsets = np.roll(offsets, rng.integers(100)) if in_a_row else rng.permutation(offsets)
    good, places = np.flatnonzero(offsets == 0), rng.integers(0, 12, (100, 1)) * [5.0, 0]
    for start in range(0, 200, 10):
        times = start + np.arange(100) / 10 + offsets * (start >= first_wrong)
        for rows in calls_of(100, 1 if singly else 100):
            stream.update(places[rows], rows, times[rows])
        if start >= first_wrong + 20:
            assert [row[3] for row in rows_of(stream, good)] == times[good].tolist()
            assert start <= stream.clock < start + 30
    assert set(skipped(stream)) <= {"early"}


@pytest.mark.parametrize("size", [10, 20, 30])
def test_fast_devices_in_a_sparse_feed_cost_the_others_no_row(size):
    """The clock moves mostly by jumps, and must stay careful through them."""
    ids = np.arange(3000) % 90
    times, stream = np.arange(3000) + 27 * (ids % 5 == 2) * (np.arange(3000) >= 120), ClusterStream(1, 1, 30)
    for rows in calls_of(3000, size):
        stream.update(ids[rows, None] * [5.0, 0], ids[rows], times[rows])
    assert stream.skipped["late"] == 0


@pytest.mark.parametrize("order", [1, -1], ids=["fast rows last", "fast rows first"])
def test_the_clock_stays_careful_wherever_the_fast_rows_are_in_a_batch(order):
    stream, times = ClusterStream(1, 3, 30), []
    for step in range(200):
        ids = np.arange(3 * (step % 2), 10)[::order]  # the first three are a crowd that reports half as often
        places = np.where(ids < 3, -10, ids)[:, None] * [5.0, 0]
        times += [event.time for event in stream.update(places, ids, 10 * step + 22 * (ids >= 8) * (step >= 6))]
    assert max(times) < 150 and len(stream.alerts()) == 1


@pytest.mark.parametrize(("size", "delay"), [(1, 0), (5, 0), (1, 20), (5, 20)])
@pytest.mark.parametrize("offset", [-45, 27, 45])
@pytest.mark.parametrize("interval", [27, 45, 90, 120])
def test_a_clock_does_not_stay_behind_once_all_devices_are_right_again(interval, offset, size, delay):
    """In a sparse feed most last reports are old, so a clock that keeps close to them sees all rows as fast."""
    rng = np.random.default_rng(0)
    times = (np.arange(0, 4000, interval)[:, None] + np.sort(rng.random(100)) * interval).ravel()
    order = np.argsort(times + delay * np.random.default_rng(1).random(len(times)))
    times, ids = times[order], order % 100
    said = times + offset * (times >= 300) * (times < rng.uniform(600, 1200, 100)[ids])
    stream, clean, was_careful = ClusterStream(1, 1, 30), ClusterStream(1, 1, 30), False
    for rows in calls_of(len(ids), size):
        stream.update(ids[rows, None] * [5.0, 0], ids[rows], said[rows])
        clean.update(ids[rows, None] * [5.0, 0], ids[rows], times[rows])
        was_careful |= stream._keeper.window.numbers["careful_since"] > -np.inf
    assert was_careful or offset < 0 or (offset == 27 and interval > 30)  # no row is late, and no object lags twice
    assert (stream.clock, len(stream)) == (clean.clock, len(clean))


def test_a_busy_minority_that_is_just_over_a_window_fast_does_not_lift_a_careful_clock():
    intervals = [15] * 14 + [55] * 26
    starts = np.arange(40) * 0.618 % 1 * intervals
    rows = np.array(sorted((time, i) for i in range(40) for time in np.arange(starts[i], 1800, intervals[i])))
    times, ids, stream = rows[:, 0], rows[:, 1].astype(int), ClusterStream(1, 3, 60)
    is_wrong = (ids < 14) & (times > 300)
    places = np.where(is_wrong, -9, ids)[:, None] * [5.0, 0]
    for call in range(120):
        rows = times // 15 == call
        assert stream.update(places[rows], ids[rows], (times + 66 * is_wrong)[rows]) == []
