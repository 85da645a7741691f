"""Clocks that are off by a few windows, where few objects report: the others keep their rows."""

import pickle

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
@pytest.mark.parametrize(
    ("offset", "first_comes", "others_come"), [(-45, 100, 200), (-45, 150, 400), (-200, 150, 1100)]
)
def test_two_slow_strangers_that_hold_the_clock_for_a_while_lose_no_good_row(offset, first_comes, others_come, seconds):
    shifts = [(0, first_comes, first_comes + 50), (100, 100, 400), (101, 100, 400)]
    shifts += [(device, others_come, others_come + 300) for device in (1, 2)]
    assert lost_at_night(shifts, {100: offset, 101: offset}, seconds) == []


@either_way
def test_reports_ahead_of_a_clock_in_doubt_wait_for_it(singly):
    stream = after_a_day()
    for time in range(1000, 1200, 10):
        send(stream, [100, 101], time - 90, singly, place=[9, 9])
        if time >= 1050:
            send(stream, [0], time, singly)
        stream = pickle.loads(pickle.dumps(stream))
    assert (stream.clock, skipped(stream)) == (1100, {})
    assert sorted(stream.snapshot()[["id", "time"]].tolist()) == [(0, 1100), (100, 1100), (101, 1100)]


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
