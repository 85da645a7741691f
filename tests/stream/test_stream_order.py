"""Reports from a gap that come after others with later dates."""

import pickle

import pytest

from feeds import AWAY, DAY, HOUR, SPOT, after_a_day, either_way, send, skipped, told
from gridclust import ClusterStream
from wrong_fleets import draw_fleet, false_crowds_of, lost_rows_of


@either_way
@pytest.mark.parametrize("is_copied", [False, True])
@pytest.mark.parametrize("offset", [-45, -HOUR])
def test_devices_that_became_slow_in_a_gap_are_late_if_more_others_came_first(offset, is_copied, singly):
    stream = after_a_day(range(40))
    events = send(stream, range(5), DAY, singly) + send(stream, range(36, 40), DAY + offset, singly, place=AWAY)
    stream = pickle.loads(pickle.dumps(stream)) if is_copied else stream
    events += send(stream, range(5, 36), DAY + 1, singly)
    assert (told(events), len(stream), skipped(stream)) == ([("dispersed", 0), ("formed", 1)], 36, {"late": 4})


@either_way
@pytest.mark.parametrize("n_first", [1, 4])
def test_a_crowd_from_a_gap_is_played_unless_more_came_first(n_first, singly):
    stream = after_a_day(range(40))
    events = send(stream, range(n_first), DAY, singly) + send(stream, range(36, 40), HOUR, singly, place=AWAY)
    events += send(stream, range(n_first, 36), DAY, singly)
    assert next(event.members for event in events if event.kind == "formed") == (36, 37, 38, 39)
    assert skipped(stream) == {}


def test_the_rows_of_one_call_may_come_in_any_order():
    stream = after_a_day(range(40))
    events = stream.update([SPOT] * 8 + [AWAY] * 4, [*range(8), *range(36, 40)], [DAY] * 8 + [HOUR] * 4)
    events += send(stream, range(8, 36), DAY)
    assert [event.time for event in events if event.kind == "formed"] == [HOUR, DAY]
    assert skipped(stream) == {}


def test_one_device_that_reports_often_counts_once():
    stream = after_a_day(range(40))
    send(stream, [0] * 10, range(DAY, DAY + 10))
    events = send(stream, range(36, 40), HOUR, place=AWAY) + send(stream, range(1, 36), DAY + 10)
    assert [event.time for event in events if event.kind == "formed"] == [HOUR, DAY + 10]
    assert skipped(stream) == {}


@either_way
def test_devices_that_upload_their_backlogs_in_turn_lose_no_row(singly):
    stream, events = after_a_day(range(40)), []
    send(stream, range(10), DAY, singly)
    for device in range(36, 40):
        events += send(stream, [device] * 2, [HOUR, DAY], singly, place=AWAY)
    events += send(stream, range(10, 36), DAY, singly)
    assert [event.time for event in events if event.kind == "formed"] == [HOUR, DAY, DAY]
    assert skipped(stream) == {}


@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize("seed", [300_013, 300_022, 300_030, 300_037])
def test_slow_devices_form_no_crowd_after_an_outage_of_a_sparse_fleet(seed):
    fleet = draw_fleet(seed, "3 to 30 windows", "outage", is_large=True)
    assert (false_crowds_of(fleet), lost_rows_of(fleet)) == ([], [])


@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize(("seed", "traffic"), [(300_004, "outage"), (300_001, "slow return")])
def test_slow_suspects_that_were_corrected_in_a_gap_lose_no_row_if_they_are_back_first(seed, traffic):
    assert lost_rows_of(draw_fleet(seed, "half a window to 3", traffic, is_large=True)) == []


@pytest.mark.parametrize("now", [None, DAY])
def test_a_backlog_is_played_if_its_devices_are_on_time_in_the_call_that_ends_the_gap(now):
    stream = after_a_day(range(40))
    events = send(stream, range(10), DAY) + send(stream, range(36, 40), HOUR, place=AWAY)
    events += send(stream, range(10, 40), DAY, singly=False, now=now)
    assert [event.time for event in events if event.kind == "formed"] == [HOUR, DAY]
    assert skipped(stream) == {}


def test_a_backlog_is_played_if_its_devices_have_gone_beyond_the_end_of_the_gap():
    stream = after_a_day(range(40))
    send(stream, range(10), DAY)
    events = send(stream, [*range(36, 40)] * 2, [HOUR] * 4 + [DAY + 40] * 4, singly=False, place=AWAY)
    events += send(stream, range(10, 36), DAY)
    assert next(event.time for event in events if event.kind == "formed") == HOUR
    assert skipped(stream) == {}


def test_without_ids_a_backlog_cannot_be_told_from_a_slow_device_and_is_played():
    stream = ClusterStream(1, 3, 30)
    stream.update([SPOT] * 40, time=0)
    stream.update([SPOT] * 10, time=DAY)
    events = stream.update([AWAY] * 4, time=HOUR) + stream.update([SPOT] * 40, time=DAY)
    assert [event.time for event in events if event.kind == "formed"] == [HOUR, DAY]
    assert skipped(stream) == {}


def test_one_report_out_of_turn_makes_no_suspect():
    stream = after_a_day(range(40))
    send(stream, range(10), DAY) + send(stream, range(36, 40), DAY - 500) + send(stream, range(10, 36), DAY)
    events = send(stream, range(36, 40), DAY + 400, place=AWAY) + send(stream, range(36), DAY + 1000)
    assert [event.time for event in events if event.kind == "formed"] == [DAY + 400, DAY + 1000]
    assert skipped(stream) == {"late": 4}
