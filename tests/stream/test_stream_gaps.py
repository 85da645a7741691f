"""Reports that wait: at the end of a gap, beside a few wrong clocks, and behind others of their own object."""

import pickle

import numpy as np
import pytest

from feeds import AWAY, DAY, HOUR, YEAR, after_a_day, either_way, send, skipped, told
from gridclust import ClusterStream
from lost_rows import find_lost_rows


@either_way
def test_two_slow_devices_do_not_outvote_more_that_are_back(singly):
    stream = after_a_day(range(50))
    send(stream, range(10), DAY, singly)
    for time in range(DAY, DAY + 40, 10):
        assert send(stream, [100, 101], time - YEAR, singly, place=AWAY) == []
    assert (stream.clock, len(stream)) == (90, 50)


@either_way
@pytest.mark.parametrize("offset", [-45, -HOUR])
def test_two_slow_devices_do_not_bring_back_a_brief_crowd_from_before_a_gap(offset, singly):
    stream = after_a_day(range(20))
    send(stream, range(20), DAY, singly)
    events = [event for time in range(2 * DAY, 2 * DAY + 40, 10) for event in send(stream, range(3), time, place=AWAY)]
    assert told(events) == [("dispersed", 1), ("formed", 2)]
    assert send(stream, [100, 101], 2 * DAY + 30 + offset, singly, place=AWAY) == []
    assert (stream.clock, len(stream)) == (2 * DAY + 30, 3)


@either_way
@pytest.mark.parametrize("offset", [HOUR, -HOUR])
def test_suspects_do_not_help_to_end_a_gap(offset, singly):
    """With two good votes they would be most of the fleet, and the clock would go to their time."""
    stream, events = after_a_day(range(6), range(100, 104), offset), []
    events += send(stream, range(100, 104), (90 if offset > 0 else DAY) + offset, singly, place=AWAY)
    for ids in ([0, 1], [2, 3, 4, 5]):
        events += send(stream, ids, DAY, singly)
    assert [(event.kind, event.time) for event in events] == [("dispersed", DAY), ("formed", DAY)]


@either_way
@pytest.mark.parametrize("is_opposed", [False, True])
def test_a_slow_device_that_cuts_a_jump_short_costs_no_row(is_opposed, singly):
    """It completes the half that the jump needs, so the clock first goes to its time."""
    stream = after_a_day(range(18))
    send(stream, range(8), HOUR, singly)
    if is_opposed:  # by a device that is slow by as much as the gap is long
        send(stream, [16], 95)
    send(stream, [17], HOUR - 600)
    assert stream.clock == HOUR - 600
    stream = pickle.loads(pickle.dumps(stream))
    send(stream, range(8, 16), HOUR, singly)
    assert (stream.clock, sorted(stream.snapshot()["id"]), skipped(stream)) == (HOUR, list(range(16)), {})


@either_way
@pytest.mark.parametrize("is_last", [False, True])
def test_rows_that_now_has_refused_are_not_played_after_a_gap(is_last, singly):
    """The fleet was larger once, so the three that agree with `now` are few."""
    stream = after_a_day(range(20), with_now=True)
    send(stream, range(3), 1000, now=1000)
    send(stream, [100, 101, 102], 1000 + HOUR, singly, place=AWAY, now=1000)
    if not is_last:
        send(stream, range(3), 1010, now=1010)
    assert told(stream.advance(1000 + HOUR + 100)) == [("dispersed", 1)]
    assert skipped(stream) == {"early": 3}


def test_rows_ahead_of_a_now_that_none_agrees_with_are_played():
    stream = ClusterStream(1, 3, 30)
    assert send(stream, range(3), YEAR, now=0) == []
    assert (told(stream.advance(YEAR + 10)), skipped(stream)) == ([("formed", 0)], {})


def test_an_early_report_that_overtook_its_objects_last_is_not_dropped():
    stream = ClusterStream(1, 1, 60)
    send(stream, [0, 1, 1, 0, 0, 1, 1], [129, 129, 162, 224, 175, 207, 230])
    stream.advance(230)
    assert (stream.snapshot()[["id", "time"]].tolist(), skipped(stream)) == ([(0, 224), (1, 230)], {})


def test_a_report_that_waits_beside_a_newer_one_of_its_object_is_not_early():
    """Object 2 is held back at 65, since object 0 is of 0; by then it has reported again, from a window ahead."""
    stream = ClusterStream(1, 2, 60)
    send(stream, range(5), [0, 10, 10, 10, 10])
    send(stream, [2, 2], [65, 70], singly=False)
    send(stream, range(5), 75)
    assert (stream.clock, len(stream), skipped(stream)) == (75, 5, {})


def test_a_report_that_comes_while_an_older_one_waits_is_not_dropped():
    stream = ClusterStream(1, 2, 60)
    send(stream, range(5), [0, 10, 10, 10, 10])
    send(stream, [2, 3, 2], [62, 20, 66])
    stream.advance(63)
    assert (2, 62) in stream.snapshot()[["id", "time"]].tolist()
    stream.advance(66)
    assert (2, 66) in stream.snapshot()[["id", "time"]].tolist()
    assert skipped(stream) == {}


def test_a_copy_of_a_waiting_report_says_nothing_of_its_object():
    """Object 0 is outvoted once, and then in time again. A pickle must not bring back the mark against it."""
    stream = after_a_day(range(10))
    send(stream, [0], HOUR)
    for time in range(100, 140, 10):
        send(stream, range(1, 10), time)
    send(stream, [0, 0], [HOUR + 40, HOUR + 80])
    for time in range(140, 200, 10):
        send(stream, range(10), time)
    for each in (stream, pickle.loads(pickle.dumps(stream))):
        send(each, [0], HOUR)
        for time in range(200, 240, 10):
            send(each, range(1, 10), time)
        send(each, [0], 1000)
        send(each, [0], 1010)
        assert skipped(each) == {"early": 4}


def test_a_pickle_goes_on_with_a_series_of_rows_without_ids():
    """The series begins with the last row of a batch that also has a late one."""
    stream = ClusterStream(1, 3, 30)
    stream.update([AWAY] * 50, time=HOUR)
    stream.update([AWAY] * 2, time=[0, DAY])
    for each in (stream, pickle.loads(pickle.dumps(stream))):
        for time in range(DAY + 10, DAY + 80, 10):
            each.update(AWAY, time=time)
        assert each.clock == DAY + 60


def test_slightly_fast_devices_do_not_pull_a_careful_clock_at_the_end_of_a_gap():
    stream, offsets = ClusterStream(1, 3, 30), 25 * (np.arange(50) >= 40)
    for time in range(0, 100, 10):
        send(stream, range(50), time + offsets)
    send(stream, range(50), 200 + offsets, singly=False)
    assert stream.clock == 200 + 30 / 4


@either_way
def test_no_report_is_lost_when_slightly_slow_devices_become_the_majority(singly):
    stream, offsets = ClusterStream(1, 3, 30), -25 * (np.arange(20) < 8)
    for time in range(0, 600, 5):
        n_heard = 20 if time < 100 else 14
        send(stream, range(n_heard), time + offsets[:n_heard], singly)
        assert (stream.labels(np.arange(8, n_heard)) >= 0).all()
    assert skipped(stream) == {}


def test_fast_devices_do_not_make_late_the_rows_of_their_batch_that_the_clock_had_just_passed():
    stream = ClusterStream(1, 3, 30)
    for good, fast in [(0, 5), (1, 6), (2, 7), (3, 8), (4, 36)]:
        send(stream, range(20), np.where(np.arange(20) < 16, good, fast), singly=False)
    assert len(stream) == 20 and skipped(stream) == {}


@pytest.mark.parametrize("end", [70, 7000])
def test_a_device_that_delivers_first_after_two_lulls_is_no_suspect(end):
    stream = ClusterStream(1, 1, 30)
    for ids, time in [("abx", 0), ("x", 35), ("ab", 20), ("ab", 31), ("x", end), ("x", end + 1), ("xab", end + 2)]:
        send(stream, ids, time)
    assert (stream.clock, len(stream), skipped(stream)) == (end + 2, 3, {})


def test_a_report_that_waits_is_played_before_a_long_batch_passes_it():
    stream = ClusterStream(1, 1, 30)
    send(stream, range(20), 0, singly=False) + send(stream, [99], 31, place=[9, 9])
    send(stream, range(20), 15, singly=False)
    events = send(stream, range(20), [44] * 16 + [70] * 4, singly=False)
    assert (stream.clock, skipped(stream)) == (70, {})
    assert [event.kind for event in events if event.members == (99,)] == ["formed", "dispersed"]


@pytest.mark.parametrize("seconds", [0, 10, 40])
@pytest.mark.parametrize("trickle", [0, 9])
def test_suspects_that_are_corrected_in_a_gap_about_as_long_as_their_offset_lose_no_row(trickle, seconds):
    """They come back among the others, so their reports cannot be from before the gap. A second gap follows."""
    true = (np.arange(0, 1000, 40)[:, None] + np.arange(40)).ravel().astype(float)
    ids = np.arange(len(true)) % 40
    is_heard = (true < 480) | (true >= 480 + ids * trickle)
    ids, true = ids[is_heard], (true + 100 * (true >= 480) + 100 * (true >= 520))[is_heard]
    said = true + 108 * ((ids % 4 == 3) & (true > 250) & (true < 480))
    assert find_lost_rows(ids, said, true, 60, seconds) == []


@either_way
@pytest.mark.parametrize("gap", [HOUR - 20, HOUR, HOUR + 25])
def test_slow_suspects_are_not_on_time_after_a_gap_as_long_as_their_offset(gap, singly):
    stream, events = after_a_day(range(10), range(100, 104), -HOUR), []
    n_late = stream.skipped["late"]
    for time in range(90 + gap, 190 + gap, 10):
        events += send(stream, [0], time)
        stream = pickle.loads(pickle.dumps(stream))
        events += send(stream, range(100, 104), time - HOUR, singly, place=AWAY)
        events += send(stream, range(1, 10), time, singly)
    assert (told(events), skipped(stream)) == ([("dispersed", 1), ("formed", 2)], {"late": n_late + 40})


def test_a_suspect_that_is_corrected_just_after_another_device_has_slipped_is_taken():
    stream = after_a_day(range(10), [100], -HOUR)
    send(stream, [0], DAY)
    send(stream, [100], 95)
    assert stream.labels([100]) == 0


@pytest.mark.parametrize("is_copied", [False, True])
def test_no_waiting_report_of_a_removed_object_is_played(is_copied):
    stream = ClusterStream(1, 1, 60)
    stream.update(np.arange(20)[:, None] * [5.0, 0], range(20), 0)
    for time in (100, 200):
        stream.update([[0, 0], [5, 0]], [0, 1], time)
    stream = pickle.loads(pickle.dumps(stream)) if is_copied else stream
    stream.remove([0])
    stream.update([0, 0], 0, 300)
    played = [(event.members, event.time) for event in stream.advance(400) if event.kind == "formed"]
    assert played == [((1,), 100), ((1,), 200), ((0,), 300)]


@either_way
@pytest.mark.parametrize("n_slow", [2, 8])
def test_a_gap_ends_at_the_time_of_most_that_are_back_and_not_of_the_slow_ones(n_slow, singly):
    stream = after_a_day(range(60))
    send(stream, range(n_slow, 30), DAY, singly)
    send(stream, range(n_slow), DAY - HOUR, singly, place=AWAY)
    assert (stream.clock, len(stream)) == (DAY, 30 - n_slow)


def test_ever_faster_devices_do_not_end_a_gap_so_far_on_that_the_last_batch_is_late():
    stream = after_a_day(range(40))
    send(stream, range(8), DAY - 25, singly=False)
    send(stream, range(8, 14), DAY + np.arange(20, 80, 10), singly=False)
    send(stream, range(14, 24), DAY + np.arange(0, 20, 2), singly=False)
    assert (stream.labels(range(14, 24)) >= 0).all()
    assert skipped(stream) == {}
