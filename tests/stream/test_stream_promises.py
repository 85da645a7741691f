"""Where the clock's promises end: seeded feeds at their edge, judged from the rows and the events alone."""

import numpy as np
import pytest

import oracle
from feeds import skipped
from gridclust import ClusterStream
from lost_rows import find_lost_rows, split_into_calls
from wrong_fleets import ERRORS, TRAFFIC, WINDOW, draw_fleet, false_crowds_of, lost_rows_of, report_times


def are_good_ones_always_most(ids, times, is_wrong):
    for end in np.arange(times[0] + WINDOW, times[-1], WINDOW / 8):
        is_heard = (end - WINDOW <= times) & (times < end)
        if len(set(ids[is_heard & ~is_wrong])) <= len(set(ids[is_heard & is_wrong])):
            return False
    return True


@pytest.mark.parametrize("seed", oracle.seeds(10))
def test_no_good_row_is_lost_while_the_good_devices_are_most_of_those_heard(seed):
    rng, n_feeds = np.random.default_rng(seed), 0
    while n_feeds < 4:
        n = int(rng.choice([5, 10, 20, 40]))
        times, ids = report_times(rng, n, 30 * WINDOW)
        is_on_duty = (times / (WINDOW * rng.uniform(4, 16, n))[ids] + rng.random(n)[ids]) % 1 < rng.choice([0.85, 1])
        times, ids = times[is_on_duty], ids[is_on_duty]
        sizes = WINDOW * np.exp(rng.uniform(np.log(0.5), np.log(3), rng.choice([1, n])))
        offsets = sizes * rng.choice([[1, 1], [-1, -1], [1, -1]])[rng.integers(0, 2, n)]
        is_wrong = (ids < int(n * rng.choice([0.3, 0.4, 0.45]))) & (times >= rng.choice([0, 5 * WINDOW]))
        if are_good_ones_always_most(ids, times, is_wrong):
            n_feeds += 1
            said = times + offsets[ids] * is_wrong
            assert find_lost_rows(ids, 1e4 + said, 1e4 + times, WINDOW, rng.choice([0, 5, 15])) == []


@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize(
    ("seed", "errors", "traffic"),
    [
        *[(seed, "half a window to 3", "slow return") for seed in (2935, 6282, 6552)],
        *[(seed, "3 to 30 windows", "slow return") for seed in (538, 1865, 2186, 5476, 5493)],
        *[(seed, "half a window to 3", "lull") for seed in (378, 1120, 4990)],
    ],
)
def test_a_few_slow_devices_that_are_on_time_in_a_gap_cost_no_good_row(seed, errors, traffic):
    assert lost_rows_of(draw_fleet(seed, errors, traffic)) == []


@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize(("seed", "errors"), [(287, "up to decades"), (707, "up to decades"), (70, "3 to 30 windows")])
def test_fast_devices_that_voted_all_through_a_slow_return_do_not_take_the_clock_after_it(seed, errors):
    assert false_crowds_of(draw_fleet(seed, errors, "slow return")) == []


@pytest.mark.parametrize("offset", [100, 110, 118])
def test_a_fast_minority_does_not_take_the_clock_because_its_reports_wait_for_nearly_two_windows(offset):
    stream = ClusterStream(1, 1, WINDOW)
    for device, time in enumerate(np.arange(0, 10 * WINDOW, 0.5)):
        is_fast = device * 3 % 10 < 4 and time > 3 * WINDOW
        stream.update([5.0 * device, 0], device, time + offset * is_fast)
        assert device == 0 or stream.clock <= time


@pytest.mark.filterwarnings("ignore:These reports span")
def test_the_prompt_half_of_a_sparse_fleet_is_not_shut_out_by_a_half_that_is_delayed_by_over_a_window():
    stream, phases = ClusterStream(1, 3, 30), np.random.default_rng(0).integers(60, size=60)
    times, ids = (phases[:, None] + np.arange(0, 4800, 60)).ravel(), np.repeat(np.arange(60), 80)
    calls = (times + 45 * (ids < 30)) // 10
    for call in np.unique(calls):
        stream.update(ids[calls == call, None] * [10.0, 0], ids[calls == call], times[calls == call])
    assert stream.skipped["early"] < len(times) / 20


@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize("seed", oracle.seeds(3))
@pytest.mark.parametrize("traffic", TRAFFIC)
@pytest.mark.parametrize("errors", ERRORS)
def test_no_good_row_is_lost_in_any_traffic(errors, traffic, seed):
    assert lost_rows_of(draw_fleet(seed, errors, traffic)) == []


@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize("seed", oracle.seeds(10))
def test_delays_of_under_a_window_and_gaps_make_no_row_early(seed):
    rng = np.random.default_rng(seed)
    for _ in range(10):
        n, size = rng.choice([3, 8, 30, 100]), rng.choice([1, 3, 10, 40])
        gaps = rng.choice([45, 80, 130, 500, 5000], 600) * (rng.random(600) < rng.choice([0.005, 0.02, 0.05]))
        times, ids = np.cumsum(rng.exponential(rng.choice([10, 30]) / n, 600) + gaps), rng.integers(0, n, 600)
        delays = 50 * (rng.random(600) if rng.random() < 0.5 else rng.random(n)[ids])
        stream, last_fleet = ClusterStream(1, 1, WINDOW), np.arange(1000, 1400)
        for rows in np.argsort(times + delays).reshape(-1, size):
            stream.update(ids[rows, None] * [5.0, 0], ids[rows], times[rows])
        for time in (times[-1], times[-1] + 200):
            stream.update(last_fleet[:, None] * [5.0, 0], last_fleet, time)
        assert stream.skipped["early"] == 0


def first_event_of_a_slip(rng):
    """Some devices slip ahead by one to two windows, onto one spot. Returns the rows up to an event there, or None."""
    n, interval = int(rng.choice([8, 15, 40])), WINDOW * rng.choice([0.17, 0.33, 0.5, 0.8])
    times = (np.arange(0, 10 * WINDOW, interval)[:, None] + np.sort(rng.random(n)) * interval).ravel()
    ids, start = np.arange(len(times)) % n, WINDOW * rng.uniform(4, 5)
    slipped = rng.choice(n, max(3, int(n * rng.choice([0.2, 0.4]))), replace=False)
    is_wrong = np.isin(ids, slipped) & (start <= times) & (times < start + interval * rng.choice([1, 2, 1000]))
    said, places = times + WINDOW * rng.uniform(1, 2) * is_wrong, np.where(is_wrong, -5, ids)[:, None] * [10.0, 0]
    seconds, stream = rng.choice([0, 5, 10, 30]), ClusterStream(1, 3, WINDOW)
    calls = np.unique(times // seconds, return_inverse=True)[1] if seconds else np.arange(len(times))
    for call in range(calls[-1] + 1):
        rows = calls == call
        if events := stream.update(places[rows], ids[rows], said[rows]):
            live = stream.snapshot()
            is_member = is_wrong & np.isin(said, live["time"][np.isin(live["id"], events[0].members)])
            return [column[calls <= call] for column in (said, calls, is_member)]
    return None


def test_a_slip_causes_an_event_only_if_a_clean_feed_could_have_sent_it():
    """In a clean feed, with delays of under a window, no call has a row a window older than one of an earlier call."""
    feeds = [first_event_of_a_slip(np.random.default_rng(seed)) for seed in range(150)]
    feeds = [feed for feed in feeds if feed is not None]
    assert 0 < len(feeds) < 30
    for said, calls, is_member in feeds:
        assert is_member.sum() >= 3
        for row in np.flatnonzero(is_member):
            assert (said[calls > calls[row]] > said[row] - WINDOW).all()


@pytest.mark.parametrize(("n", "interval", "share"), [(1000, 600, 0.4), (200, 120, 0.4), (10**6, 250_000, 0.45)])
def test_a_minority_with_slow_deliveries_does_not_hold_the_clock_of_a_sparse_feed(n, interval, share):
    rng, stream = np.random.default_rng(1), ClusterStream(1, 1, WINDOW)
    arrivals = np.cumsum(rng.exponential(interval / n, 6000))
    for arrival, device in zip(arrivals, rng.integers(n, size=6000).tolist(), strict=True):
        stream.update([5.0 * device, 0], device, arrival - 35 * (device < share * n))
        assert arrival < WINDOW or arrival - stream.clock < WINDOW / 2
    assert not any(stream.skipped.values())


@pytest.mark.parametrize(("n", "interval", "delay"), [(150, 48, 57), (40, 48, 58), (12, 30, 59)])
def test_devices_that_deliver_a_window_faster_than_most_lose_no_row(n, interval, delay):
    """The others lag, so the clock is careful, and these look as if they were ahead."""
    times = (np.arange(0, 20 * WINDOW, interval)[:, None] + np.arange(n) * 0.618 % 1 * interval).ravel()
    ids, stream = np.arange(len(times)) % n, ClusterStream(1, 1, WINDOW)
    for row in np.argsort(times + delay * (ids < 0.8 * n)):
        stream.update([5.0 * ids[row], 0], ids[row], times[row])
    assert stream._keeper.window.numbers["careful_since"] > 15 * WINDOW
    assert not any(stream.skipped.values())


def test_a_device_that_seldom_reports_and_delivers_first_loses_no_row():
    """The clock waits for two objects, so each of its reports is a window ahead of it."""
    stream = ClusterStream(1, 1, WINDOW)
    for start in range(0, 1500, 72):
        for device, time in enumerate([0, 19, 26, 58, 99]):
            stream.update([5.0 * device, 0], device, start + time)
    assert not any(stream.skipped.values())


@pytest.mark.parametrize("seconds", [0, 4])
@pytest.mark.parametrize("is_one_slow", [False, True])
@pytest.mark.parametrize(("n", "delay"), [(5, 55), (8, 59)])
def test_a_device_that_delivers_nearly_a_window_before_all_others_is_live(n, delay, is_one_slow, seconds):
    """The others are seldom heard, so all its reports are a window ahead of the clock. A slow one changes nothing."""
    times = (np.arange(0, 20 * WINDOW, 43)[:, None] + np.arange(n) * 0.618 % 1 * 43).ravel()
    ids, stream = np.arange(len(times)) % n, ClusterStream(1, 1, WINDOW)
    arrivals, said = times + delay * (ids > 0), times - 3600 * (ids == 1) * is_one_slow
    order = np.argsort(arrivals)
    for call in split_into_calls(arrivals[order], seconds):
        rows = order[call]
        stream.update(ids[rows, None] * [5.0, 0], ids[rows], said[rows])
        assert times[rows[0]] < 3 * WINDOW or stream.labels([0]) >= 0
    assert skipped(stream) == ({"late": (ids == 1).sum()} if is_one_slow else {})
