"""Devices that stay wrong, in the hours when few others report; and the room that their reports take."""

import pickle

import numpy as np
import pytest

from feeds import SPOT, YEAR, either_way, send, skipped
from gridclust import ClusterStream

either_side = pytest.mark.parametrize("offset", [YEAR, -YEAR])


def report(stream, good, wrong, time, offset, singly=False):
    return send(stream, [*good, *wrong], [time] * len(good) + [time + offset] * len(wrong), singly)


def after_a_day(n_good, n_wrong, offset):
    """The good objects count from 0, and the wrong ones from 1000. The last reports are at 90."""
    stream = ClusterStream(1, 1, 30)
    for time in range(0, 100, 10):
        report(stream, range(n_good), range(1000, 1000 + n_wrong), time, offset)
    return stream


@either_way
@either_side
def test_suspects_that_are_most_of_those_still_out_do_not_take_the_clock(offset, singly):
    stream = after_a_day(60, 40, offset)
    for time in range(100, 200, 10):
        report(stream, range(30), range(1000, 1040), time, offset, singly)
        assert stream.clock == time
    assert len(stream) == 30


@either_side
def test_suspects_that_are_alone_at_night_do_not_take_the_clock(offset):
    stream = after_a_day(60, 40, offset)
    assert [event for time in range(100, 2000, 10) for event in report(stream, [], [1000, 1001], time, offset)] == []
    assert stream.clock == 90


@either_side
def test_suspects_that_stay_alone_are_followed_after_sixteen_rounds_of_the_fleet(offset):
    stream = after_a_day(3, 2, offset)
    for time in range(100, 490, 10):
        report(stream, [], [1000, 1001], time, offset)
    assert stream.clock == 90
    report(stream, [], [1000, 1001], 490, offset)
    assert stream.clock == 490 + offset


@either_side
def test_the_size_of_a_fleet_that_has_shrunk_is_forgotten(offset):
    """Of ten objects five are left, and three of those are suspects. After 5 * 1024 rows they are most of the fleet."""
    stream, clocks = after_a_day(7, 3, offset), []
    for time in range(100, 700, 10):
        report(stream, [0, 1] * 20, [1000, 1001, 1002] * 20, time, offset)
        clocks.append(stream.clock - time)
    assert clocks == [0] * 51 + [offset] * 9


@either_side
def test_those_that_a_few_strangers_outvote_at_night_are_no_suspects(offset):
    stream = after_a_day(100, 0, offset)
    for time in range(100, 700, 10):
        report(stream, [0, 1], [1000, 1001, 1002] * (time >= 200), time, offset)
    assert stream.clock == 690 + offset
    report(stream, range(4), [1000, 1001, 1002], 700, offset)
    assert (stream.clock, len(stream)) == (700, 4)


@either_side
def test_a_feed_with_a_gap_after_each_round_learns_its_suspects(offset):
    stream = ClusterStream(1, 1, 30)
    for time in range(0, 1000, 100):
        report(stream, range(6), range(1000, 1004), time, offset)
        stream = pickle.loads(pickle.dumps(stream))
    for time in range(1000, 1300, 100):
        report(stream, range(3), range(1000, 1004), time, offset)
        assert (stream.clock, sorted(stream.snapshot()["id"])) == (time, [0, 1, 2])


@pytest.mark.parametrize("how", ["a backlog", "beside now", "with new ids"])
def test_late_rows_do_not_pile_up_while_the_clock_stands_still(how):
    stream, sizes = ClusterStream(1, 3, 30), []
    for time in range(0, 100, 10):
        stream.update([SPOT] * 3, [-1, -2, -3] if how == "with new ids" else None, time)
    for call in range(60):
        ids = 10_000 * call + np.arange(10_000) if how == "with new ids" else None
        stream.update(np.zeros((10_000, 2)), ids, **({"time": 5} if how == "a backlog" else {"time": -99, "now": 90}))
        sizes.append(len(pickle.dumps(stream)) if call % 10 == 9 else 0)
    assert max(sizes[30:]) <= 1.1 * max(sizes[:30])
    assert (stream.clock, skipped(stream)) == (90, {"late": 600_000})


def test_the_late_rows_that_are_kept_come_back_when_the_clock_falls():
    stream = ClusterStream(1, 3, 30)
    for n, time, now in [(3, 1000, 1000), (33_000, 0, 1000), (2, 0, 0)]:
        stream.update(np.zeros((n, 2)), time=time, now=now)
    assert (stream.clock, len(stream), skipped(stream)) == (0, 16_386, {"late": 33_000 - 16_384})


@either_way
@either_side
def test_suspects_take_the_clock_from_fewer_than_have_ever_had_it(offset, singly):
    """After a weekend, 12 wrong strangers are first. The good ones come back slowly, to a third of the fleet."""
    stream = after_a_day(60, 0, offset)
    for step, time in enumerate(range(10_000, 10_600, 10)):
        n_good = min(max(0, step - 10) // 2, 20)
        send(stream, range(1000, 1012), time + offset, singly)
        send(stream, range(n_good), time, singly)
        if 20 <= step <= 30:
            assert stream.clock == time + offset
    assert (stream.clock, len(stream)) == (10_590, 20)


@either_way
@either_side
def test_wrong_devices_that_start_in_the_evening_do_not_take_the_clock_at_night(offset, singly):
    stream = after_a_day(100, 0, offset)
    for time in range(100, 1000, 10):
        report(stream, range(6 if time < 800 else 2), range(1000, 1004) if time >= 600 else [], time, offset, singly)
        assert stream.clock == time


def test_corrected_devices_are_on_time_though_others_have_become_as_fast_as_they_were_slow():
    stream, offsets = ClusterStream(1, 1, 30), np.zeros(40)
    offsets[:4] = -3600
    for time in range(0, 200, 10):
        send(stream, range(40), time + offsets, singly=False)
    n_late, offsets[:4], offsets[4:8] = stream.skipped["late"], 0, 3600
    send(stream, range(40), 200 + offsets, singly=False)
    assert (stream.labels(range(4)) >= 0).all()
    assert stream.skipped["late"] == n_late
