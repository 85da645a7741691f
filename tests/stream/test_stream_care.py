"""A careful clock waits for most objects. It must keep up even if they seldom report."""

import pickle

import numpy as np
import pytest

import oracle
from gridclust import ClusterStream
from gridclust._core.stream import tables
from gridclust._stream.election import AHEAD, IN_TIME, UNOPPOSED, elect
from lost_rows import split_into_calls
from wrong_fleets import WINDOW, draw_fleet, report_times


def follow_the_clock(ids, said, arrivals, seconds):
    """The last row of each call to a running stream, and the clock after it."""
    stream, last_rows, clocks, was_careful = ClusterStream(1, 2, WINDOW), [], [], False
    for rows in split_into_calls(arrivals, seconds):
        stream.update(ids[rows, None] * [5.0, 0], ids[rows], said[rows])
        if arrivals[rows.start] - arrivals[0] > 2 * WINDOW:
            last_rows.append(rows.stop - 1)
            clocks.append(stream.clock)
            was_careful |= stream._keeper.window.numbers["careful_since"] > -np.inf
    assert was_careful
    return last_rows, np.array(clocks)


@pytest.mark.parametrize("seed", [100_045, 100_084, 100_136])
def test_it_keeps_up_with_devices_that_report_less_than_once_a_window(seed):
    fleet = draw_fleet(seed, "half a window to 3", "steady", is_large=True)
    rows, clocks = follow_the_clock(fleet.ids, fleet.said, fleet.true, fleet.seconds)
    assert np.mean(fleet.true[rows] - clocks >= WINDOW) < 0.05


@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize("seed", oracle.seeds(3))
def test_it_keeps_up_with_delayed_objects_that_report_once(seed):
    rng = np.random.default_rng(seed)
    times = np.sort(rng.uniform(0, 50 * WINDOW, 3000))
    arrivals = times + 0.99 * WINDOW * rng.random(3000) ** 0.25
    ids = np.argsort(arrivals)
    rows, clocks = follow_the_clock(ids, times[ids], arrivals[ids], 30)
    assert np.mean(np.maximum.accumulate(times[ids])[rows] - clocks >= WINDOW) < 0.1


@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize("seed", [7, 90, 179, 247])
def test_it_does_not_go_back_for_objects_that_are_only_silent(seed):
    """All clocks are right, and rows are delayed by up to a window."""
    rng = np.random.default_rng(seed)
    n = int(rng.choice([10, 30, 100, 250]))
    times, ids = report_times(rng, n, 40 * WINDOW)
    delays = rng.random(n)[ids] if seed % 2 else rng.random(len(ids))
    arrivals = times + 0.99 * WINDOW * delays ** rng.choice([0.25, 1])
    order = np.argsort(arrivals)
    _, clocks = follow_the_clock(ids[order], times[order], arrivals[order], 15)
    assert (np.diff(clocks) >= 0).all()


def test_a_copy_knows_which_objects_came_ahead():
    fleet = draw_fleet(100_045, "half a window to 3", "steady", is_large=True)
    stream, copy, n_ahead = ClusterStream(1, 2, WINDOW), ClusterStream(1, 2, WINDOW), 0
    for rows in split_into_calls(fleet.true, 15):
        copy = pickle.loads(pickle.dumps(copy))
        for each in (stream, copy):
            each.update(fleet.ids[rows, None] * [5.0, 0], fleet.ids[rows], fleet.said[rows])
        assert copy.clock == stream.clock
        n_ahead += len(tables.read_came_ahead(stream._keeper.window))
    assert n_ahead > 0


def test_it_rises_to_the_middle_of_the_votes_ahead_and_not_to_their_first():
    times = np.concatenate([np.zeros(20), 100 + 5 * np.arange(21)])
    sides, are_suspects = np.where(times > 0, AHEAD, IN_TIME), np.zeros(41, bool)
    recency = np.full(41, UNOPPOSED)
    time, _, _ = elect(times, sides, are_suspects, recency, WINDOW, 41, (True, True), False, is_careful=True)
    assert time == 150 + WINDOW / 4


@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize("n_resent", [0, 19])
def test_it_does_not_wait_for_reports_that_wait_for_it(n_resent):
    """A crowd's clocks are corrected, so the clock falls. New reports are over a window after the old, and so wait."""
    stream, calls = ClusterStream(1, 3, WINDOW), []
    for time in range(0, 900, 5):
        calls.append([(i, time + 600 * (time < 300)) for i in range(20) if (time // 5 + i) % 14 == 0])
        ids, times = np.concatenate(calls[-1 - n_resent :]).T
        stream.update(np.zeros((len(ids), 2)), ids, times)
        assert time < 370 or abs(time - stream.clock) < WINDOW
    assert stream._keeper.window.numbers["ceiling"] > 0  # it has been careful
