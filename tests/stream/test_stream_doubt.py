"""Clocks that are off by a few windows, where few objects report: the others keep their rows."""

import numpy as np
import pytest

import oracle
from feeds import YEAR, either_way, send, skipped
from gridclust import ClusterStream
from lost_rows import find_lost_rows


def after_a_day(slow=(), offset=0):
    """Twenty objects, whose last reports are at 90."""
    stream, ids = ClusterStream(1, 1, 30), np.arange(20)
    for time in range(0, 100, 10):
        send(stream, ids, time + offset * np.isin(ids, slow))
    return stream


def lost_at_night(shifts, offsets, seconds):
    """Twenty objects report until 90, and then each of `shifts` from its start to its stop. The window is 30."""
    shifts = [*((device, 0, 100) for device in range(20)), *shifts]
    rows = sorted((time + device / 128, device) for device, start, stop in shifts for time in range(start, stop, 10))
    true, ids = 1e9 + np.array(rows)[:, 0], np.array(rows)[:, 1].astype(int)
    return find_lost_rows(ids, true + [offsets.get(device, 0) for device in ids], true, 30, seconds)


@pytest.mark.parametrize("seconds", [0, 10])
@pytest.mark.parametrize("offset", [-45, -80, -200])
@pytest.mark.parametrize(
    "shifts",
    [
        [(0, 150, 450), (100, 100, 400), (1, 2000, 2300)],
        [(0, 150, 200), (100, 100, 400), (1, 400, 700)],
        [(0, 1000, 1050), (100, 1000, 1300), (1, 200, 500)],
    ],
)
def test_a_slow_stranger_does_not_turn_the_clock_against_the_only_other_object(shifts, offset, seconds):
    assert lost_at_night(shifts, {100: offset}, seconds) == []


@pytest.mark.parametrize("seconds", [0, 10])
def test_two_slow_strangers_that_catch_up_with_the_clock_in_a_gap_lose_no_good_row(seconds):
    shifts = [(0, 150, 200), (100, 100, 400), (101, 100, 400), (1, 400, 700), (2, 400, 700)]
    assert lost_at_night(shifts, {100: -45, 101: -45}, seconds) == []


@either_way
@pytest.mark.parametrize("n_wrong_rounds", [1, 2])
@pytest.mark.parametrize("is_corrected", [False, True])
def test_fast_reports_that_the_fleet_has_refuted_are_not_played_in_an_outage(is_corrected, n_wrong_rounds, singly):
    stream, events = ClusterStream(1, 3, 30), []
    for time in [*range(0, 320, 5), *range(30_000, 30_100, 5)]:
        is_wrong = 300 <= time < 300 + 5 * n_wrong_rounds
        if is_wrong:
            events += send(stream, range(3), time + 3600, singly, place=[-50, 0])
        ids = np.arange(3 if is_wrong or (time > 300 and not is_corrected) else 0, 100)
        events += stream.update(ids[:, None] * [10.0, 0], ids, time)
    assert (events, skipped(stream)) == ([], {"early": 3 * n_wrong_rounds})


def test_a_fast_minority_at_night_causes_no_event():
    stream, events = ClusterStream(1, 3, 30), []
    for time in range(0, 1600, 10):
        ids = np.arange(400 if time < 100 else 40)
        is_wrong = (ids < 3) & (1000 <= time < 1100)
        events += stream.update(np.where(is_wrong, -5, ids)[:, None] * [10.0, 0], ids, time + 305 * is_wrong)
    assert (events, skipped(stream)) == ([], {"early": 30})


@pytest.mark.parametrize("lead", [25, YEAR])
def test_a_wrong_device_does_not_keep_out_suspects_whose_delivery_has_caught_up(lead):
    def late_rows(lead):
        stream, ids, sent = ClusterStream(1, 5, 30), np.arange(5, 100), 0
        for time in range(0, 600, 5):
            wrong = ids[-1 if lead < 30 else time // 5 % len(ids)]
            stream.update(ids[:, None] * [10.0, 0], ids, time + lead * (ids == wrong))
            while sent <= time - (40 if 100 <= time < 300 else 10):
                send(stream, range(5), sent, singly=False)
                sent += 5
        assert stream.labels([0])[0] >= 0
        return stream.skipped["late"]

    assert late_rows(lead) == late_rows(0) > 0


@either_way
@pytest.mark.parametrize("offset", [-45, -120])
def test_slow_suspects_do_not_take_a_clock_that_stands(offset, singly):
    """One good object cannot move the clock, so their reports catch up with it."""
    stream = after_a_day([18, 19], offset)
    for time in range(100, 400, 10):
        send(stream, [0, 18, 19], [time, time + offset, time + offset], singly)
        assert stream.clock == 90
        assert not {18, 19} & set(stream.snapshot()["id"])
    send(stream, [0, 1], 400, singly)
    assert (stream.clock, sorted(stream.snapshot()["id"])) == (400, [0, 1])


def test_a_slow_suspect_that_is_corrected_while_the_clock_stands_is_taken():
    stream = after_a_day([19], -120)
    send(stream, [50], 200)
    send(stream, [19], 100)
    assert 19 in stream.snapshot()["id"]


@pytest.mark.parametrize("offset", [90, YEAR])
def test_half_of_the_objects_do_not_take_the_clock_from_a_half_that_goes_on(offset):
    stream = after_a_day()
    for time in range(100, 200, 10):
        for device in range(20):
            send(stream, [device], time + offset * (device % 2))
        assert stream.clock == time


def test_fast_reports_in_a_burst_make_no_other_late():
    """The clock creeps to a window ahead in steps, before it has run for the half window between two checks."""
    stream = after_a_day()
    for fast, lead, others in [
        ([100, 101], 11, range(10)),
        ([102, 103], 23, range(10, 14)),
        ([104, 105], 33, range(14, 20)),
    ]:
        send(stream, fast, 100 + lead)
        send(stream, others, 100 + (lead > 11))
    assert set(range(14, 20)) <= set(stream.snapshot()["id"])
    assert skipped(stream) == {}


@pytest.mark.parametrize("seed", oracle.seeds(60))
def test_one_slow_device_among_a_few_loses_no_good_row(seed):
    rng = np.random.default_rng(seed)
    shifts = []
    for device in [0, 1, 2, int(rng.choice([19, 100]))] * 2:  # the last is known to be slow, or a stranger
        start = 100 + 10 * int(rng.integers(50)) + 1000 * (len(shifts) // 4)
        shifts.append((device, start, start + 10 * int(rng.integers(1, 50))))
    offset = -int(rng.integers(30, 300))
    assert lost_at_night(shifts, {19: offset, 100: offset}, rng.choice([0, 10])) == []


def with_busy_strangers(seed, n):
    """The times and ids of `n` objects, and from 100 on of ten more that report far more often."""
    rng = np.random.default_rng(seed)
    intervals = np.append(rng.uniform(5, 28, n), rng.uniform(3, 8, 10))
    starts = rng.random(n + 10) * intervals + 100 * (np.arange(n + 10) >= n)
    rows = np.array(sorted((time, i) for i in range(n + 10) for time in np.arange(starts[i], 900, intervals[i])))
    return rows[:, 0], rows[:, 1].astype(int)


@pytest.mark.parametrize("seed", range(3))
def test_slow_devices_that_hold_a_careful_clock_cost_as_many_good_ones_no_row(seed):
    """Most rows lag, so the clock is careful. The good ones' last reports are often nearly a window old."""
    true, ids = with_busy_strangers(seed, 10)
    assert find_lost_rows(ids, true - 42 * (ids >= 10), true, 30, 0) == []


@pytest.mark.parametrize("seconds", [0, 10])
@pytest.mark.parametrize(("n_slow", "n_good"), [(3, 2), (4, 3), (7, 6)])
def test_slow_strangers_that_have_the_clock_at_night_only_delay_the_others(n_slow, n_good, seconds):
    """Each good report has a newer one before the clock reaches it."""
    offsets = dict.fromkeys(range(100, 100 + n_slow), -42)
    shifts = [*((device, 150, 900) for device in offsets), *((device, 300, 900) for device in range(n_good))]
    assert lost_at_night(shifts, offsets, seconds) == []


@pytest.mark.parametrize("seed", range(3))
def test_slow_suspects_that_report_often_do_not_hold_the_clock_back(seed):
    stream = ClusterStream(1, 1, 30)
    for time, device in zip(*with_busy_strangers(seed, 15), strict=True):
        stream.update([5.0 * device, 0], device, time - 42 * (device >= 15))
        assert time < 400 or (stream.snapshot()["id"] < 15).all()


@pytest.mark.parametrize("offset", [-130, -150, -200])
def test_slow_devices_that_catch_up_in_an_outage_in_a_lull_lose_no_good_row(offset):
    """One in five of a hundred is still out. The good ones are most of those, but far from half of the day's fleet."""
    rows = [(time, device) for device in range(100) for time in np.arange(device * 0.618 % 1 * 50, 1000, 50)]
    rows = np.array(sorted((time, device) for time, device in rows if device % 5 == 0 or not 300 < time < 720))
    true, ids = rows[:, 0] + 150 * (rows[:, 0] > 480), rows[:, 1].astype(int)
    assert find_lost_rows(ids, true + offset * (ids < 30) * (true > 410), true, 60, 0) == []
