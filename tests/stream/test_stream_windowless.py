"""Wrong clocks in a stream without a window, and the clean feeds that look like them."""

import datetime as dt
import pickle

import numpy as np
import pytest

from feeds import AWAY, SPOT, YEAR, either_way, send, skipped, told
from gridclust import ClusterStream


def running(singly=True, ids=range(10), **durations):
    """A crowd that has reported every 10 seconds, from 0 to 100."""
    stream = ClusterStream(1, 3, **durations)
    for time in range(0, 101, 10):
        send(stream, ids, time, singly)
    return stream


@either_way
@pytest.mark.parametrize("slip", [120, 3600, 69 * YEAR])
@pytest.mark.parametrize("n_wrong", [1, 2, 4])
def test_a_wild_date_costs_its_device_no_row(n_wrong, slip, singly):
    stream = running(singly)
    assert send(stream, range(n_wrong), 100 + slip, singly) == []
    send(stream, range(n_wrong), 110, singly, place=AWAY)
    send(stream, range(n_wrong, 10), 110, singly)
    assert stream.snapshot()[["x", "time"]].tolist() == [(9, 110)] * n_wrong + [(0, 110)] * (10 - n_wrong)
    assert (stream.clock, skipped(stream)) == (110, {})


def test_a_wild_date_amid_a_batch():
    stream = running()
    send(stream, [0, 1, 0, 1, 2], [YEAR, YEAR, 110, 110, 110], singly=False)
    assert (stream.clock, stream.snapshot()["time"].max(), skipped(stream)) == (110, 110, {})


def test_a_wild_date_from_the_only_device():
    stream = ClusterStream(1, 1)
    send(stream, "aaaaa", [0, 10, YEAR, 20, 30])
    assert (stream.snapshot()["time"].tolist(), skipped(stream)) == ([30], {})


@either_way
def test_two_wild_dates_neither_hasten_nor_stop_min_duration(singly):
    stream, noon = ClusterStream(1, 3, min_duration=600), dt.datetime(2027, 1, 1, 12)
    assert send(stream, range(50), noon, singly) + send(stream, range(2), dt.datetime(2096, 1, 1), singly) == []
    events = [
        e for minute in range(1, 12) for e in send(stream, range(50), noon + dt.timedelta(minutes=minute), singly)
    ]
    assert [(event.kind, event.since, event.time) for event in events] == [
        ("formed", noon, noon + dt.timedelta(minutes=10))
    ]
    assert skipped(stream) == {}


@either_way
def test_two_wild_dates_neither_hasten_nor_stop_grace(singly):
    stream = running(singly, grace=30)
    assert stream.remove(range(2, 10)) == send(stream, range(20, 28), 100, singly, place=AWAY, active=False) == []
    assert send(stream, [0, 1], YEAR, singly) == send(stream, range(20, 28), 120, singly, active=False) == []
    (event,) = send(stream, range(20, 28), 130, singly, active=False)
    assert (event.kind, event.until, event.time) == ("dispersed", 100, 130)


def test_two_wild_dates_without_ids():
    stream = ClusterStream(1, 3, min_duration=50)
    events = [event for time in [0, 1, 2, YEAR, YEAR, *range(3, 60)] for event in stream.update(SPOT, time=time)]
    assert [(event.kind, event.since, event.time) for event in events] == [("formed", 1, 51)]
    assert (stream.clock, len(stream)) == (58, 62)


@either_way
@pytest.mark.parametrize("offset", [3600, 20 * YEAR, -20 * YEAR])
def test_a_bad_start(offset, singly):
    stream = ClusterStream(1, 5, min_duration=100)
    events = send(stream, "xy", offset, singly, place=AWAY)
    for time in range(0, 200, 10):
        events += send(stream, "abcde", time, singly)
    assert [(event.kind, event.members) for event in events] == [("formed", tuple("abcde"))]
    assert 100 <= events[0].time <= 130
    send(stream, "xy", 200, singly)
    assert (stream.clock, len(stream.members(0)), skipped(stream)) == (200, 7, {})


@either_way
def test_a_whole_fleet_that_is_wrong_for_a_while(singly):
    stream = running(singly)
    for time in (YEAR + 110, YEAR + 120, 130, 140):
        send(stream, range(10), time, singly)
        assert stream.clock == time
    assert (stream.snapshot()["time"].tolist(), skipped(stream)) == ([140] * 10, {})


def test_an_earlier_wild_date_does_not_keep_its_device_at_the_fleets_error():
    stream = running()
    send(stream, [9, 9], [20 * YEAR, 105])
    for time in (YEAR + 110, 120, 130):
        send(stream, range(10), time)
    assert (stream.snapshot()["time"].tolist(), skipped(stream)) == ([130] * 10, {})


@pytest.mark.parametrize("remedy", [None, "now", "remove"])
def test_a_whole_fleet_that_is_ahead_from_the_start_is_at_first_a_backfill_unless_the_stream_is_told(remedy):
    """But for a shift of all times by a year, these are the rows of test_a_backfill_is_stale."""
    stream = ClusterStream(1, 3)
    for time in range(0, 200, 10):
        if time == 100 and remedy == "remove":
            stream.remove(range(10))
        send(stream, range(10), time + YEAR * (time < 100), singly=False, now=time if remedy == "now" else None)
    assert (stream.clock, skipped(stream)) == ((190, {}) if remedy else (YEAR + 90, {"stale": 100}))


@either_way
def test_two_wrong_devices_that_report_last_and_first_are_not_one_track(singly):
    stream = ClusterStream(1, 3)
    send(stream, range(10), [YEAR, *[0] * 8, YEAR], singly=False)
    for time in range(10, 100, 10):
        send(stream, range(10), [time + YEAR, *[time] * 8, time + YEAR], singly)
        assert stream.clock == time


def test_a_wrong_now_is_put_right():
    stream = running()
    for now in (YEAR, 120):
        stream.update([SPOT] * 10, range(10), now=now)
    assert (stream.clock, skipped(stream)) == (120, {})


def test_a_burst_of_wild_rows_without_ids_is_outvoted():
    stream = ClusterStream(1, 3)
    for time in [*range(500), *[YEAR] * 40, *range(500, 550)]:
        stream.update(SPOT, time=time)
    assert (stream.clock, len(stream)) == (548, 590)


def test_a_replay_does_not_follow_two_wrong_rows_at_its_end():
    times = np.append(np.arange(1000), [YEAR] * 2)
    stream = ClusterStream(1, 3, min_duration=5000)
    assert list(stream.replay(np.zeros((1002, 2)), np.arange(1002) % 50, times, step=10)) == []
    assert stream.clock == 999


# Clean feeds


@either_way
def test_a_cluster_formed_after_a_gap_is_not_dated_before_it(singly):
    stream = running(singly, min_duration=30)
    events = send(stream, range(3), 5000, singly, place=AWAY)
    stream = pickle.loads(pickle.dumps(stream))
    events += send(stream, range(3, 10), 5000, singly)
    assert (events, stream.clock) == ([], 5000)
    assert [(event.kind, event.since) for event in stream.advance(5030)] == [("formed", 5000)]


def test_a_grace_that_begins_after_a_gap_is_not_dated_before_it():
    stream = running(grace=30)
    send(stream, [20, 21, 22], 100, place=AWAY)
    assert send(stream, [20], 5000, active=False) == []
    assert stream.alerts()["until"][1] == 100
    assert send(stream, range(10), 5000) == []
    assert [(event.kind, event.until) for event in stream.advance(5030)] == [("dispersed", 5000)]


def test_a_few_that_return_after_a_gap_are_followed():
    stream = running(ids=range(50))
    for time in range(5000, 5061, 10):
        send(stream, range(3), time)
    assert (stream.clock, skipped(stream)) == (5060, {})


@either_way
@pytest.mark.parametrize("history", [range(0, 100, 10), range(-YEAR, -YEAR + 100, 10), range(110, 300, 10)])
def test_a_backfill_is_stale(history, singly):
    stream = running(singly)
    send(stream, range(10), 5000, singly)
    assert [event for time in history for event in send(stream, range(10), time, singly, place=AWAY)] == []
    assert (stream.clock, skipped(stream)) == (5000, {"stale": 10 * len(history)})


def test_a_row_that_is_out_of_order_is_stale():
    stream = running()
    send(stream, [0, 0, 0], [130, 110, 120])
    assert (stream.snapshot()["time"][0], skipped(stream)) == (130, {"stale": 2})


def test_a_report_that_gave_way_comes_back_when_the_clock_follows_it():
    stream = running()
    send(stream, [0], 5000, place=AWAY) + send(stream, [0], 105)
    assert told(send(stream, range(1, 10), 5000)) == []
    assert stream.snapshot()[["x", "time"]].tolist()[0] == (9, 5000)
