"""A few reports that are ahead of a running stream: a slip, or the end of a lull."""

import pickle

import numpy as np
import pytest

import oracle
from feeds import either_way, send, skipped, told
from gridclust import ClusterStream
from lost_rows import find_lost_rows

AWAY = [-50.0, 0.0]


def round_of(stream, ids, time, singly, **options):
    """Each object reports from a place of its own."""
    calls = np.reshape(ids, (-1, 1) if singly else (1, -1))
    return [event for call in calls for event in stream.update(call[:, None] * [10.0, 0], call, time, **options)]


@either_way
@pytest.mark.parametrize("with_now", [False, True])
@pytest.mark.parametrize("first_id", [0, 3], ids=["corrected", "silent"])
@pytest.mark.parametrize("lead", [30, 37, 59])
@pytest.mark.parametrize("n", [8, 100])
def test_a_slip_of_under_two_windows_causes_no_event(n, lead, first_id, with_now, singly):
    stream, events = ClusterStream(1, 3, 30), []
    for time in range(0, 300, 20):
        options = {"now": time} if with_now else {}
        events += round_of(stream, np.arange(first_id * (time > 100), n - 1), time, singly, **options)
        if time == 100:
            events += send(stream, range(3), time + lead, singly, place=AWAY, **options)
        events += round_of(stream, [n - 1], time, singly, **options)
        stream = pickle.loads(pickle.dumps(stream))
    assert (events, skipped(stream)) == ([], {"early": 3})


@pytest.mark.parametrize("size", [1, 8, 25, 50])
@pytest.mark.parametrize("lead", [50, 100, 3600])
@pytest.mark.parametrize(("n", "n_wrong"), [(50, 3), (50, 10), (50, 18), (15, 5)])
def test_a_slip_just_before_an_outage_is_not_played_in_it(n, n_wrong, lead, size):
    """The devices that slipped stay silent, so their votes are still there when the others return."""
    stream, events = ClusterStream(1, 3, 30), []
    for time in [*range(0, 130, 10), *range(5000, 5050, 10)]:
        for start in range(n_wrong * (time > 100), n, size):
            events += round_of(stream, np.arange(start, min(start + size, n)), time, False)
            assert stream.clock is None or stream.clock <= 120 or stream.clock >= 5000
        if time == 100:
            events += send(stream, range(n_wrong), time + lead, place=AWAY)
    assert (events, skipped(stream)) == ([], {"early": n_wrong})


@either_way
@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize("n_before", [2, 50])
def test_a_crowd_in_the_batch_that_ends_the_day_is_played_after_the_night(n_before, order, singly):
    stream = ClusterStream(1, 3, 30)
    round_of(stream, np.arange(50), 0, False)
    rows = [([10.0 * name, 0], name, 10) for name in range(n_before)] + [(AWAY, name, 500) for name in range(100, 103)]
    assert stream.update(*map(list, zip(*rows[::order], strict=True))) == []
    stream = pickle.loads(pickle.dumps(stream))
    events = round_of(stream, np.arange(50), 5000, singly)
    assert ([(event.kind, event.since) for event in events], skipped(stream)) == (
        [("formed", 500), ("dispersed", 500)],
        {},
    )


@pytest.mark.parametrize("with_now", [False, True])
@either_way
@pytest.mark.parametrize(("slip", "back"), [(155, 150), (155, 170), (700, 690)])
def test_a_slip_is_not_played_if_a_gap_happens_to_end_at_its_date(slip, back, singly, with_now):
    stream, events = ClusterStream(1, 3, 30), []
    for time in [*range(0, 120, 5), *range(back, back + 90, 10)]:
        events += round_of(stream, np.arange(3 * (time > 100), 50), time, singly, **({"now": time} if with_now else {}))
        if time == 100:
            events += send(stream, range(3), slip, place=AWAY)
    assert (events, skipped(stream)) == ([], {"early": 3})


@pytest.mark.parametrize("n_delayed", [9, 20, 40])
def test_a_minority_that_sends_its_backlog_after_a_lull_refutes_nothing(n_delayed):
    stream = ClusterStream(1, 3, 30)
    for time in range(0, 110, 10):
        round_of(stream, np.arange(100), time, False)
    events = send(stream, range(3), 145, place=AWAY)
    for time in range(105, 150, 5):
        events += round_of(stream, np.arange(100 - n_delayed, 100), time, False)
    assert (told(events), skipped(stream)) == ([("formed", 0)], {})


@pytest.mark.parametrize("with_now", [False, True])
def test_a_report_that_overtakes_the_fleet_by_under_a_window_after_a_lull_is_played(with_now):
    stream, events = ClusterStream(1, 3, 30), []
    for time in [*range(0, 110, 10), *range(116, 160, 10)]:
        if time == 116:
            events += send(stream, range(100, 103), 145, place=AWAY)
        events += round_of(stream, np.arange(50), time, True, **({"now": time} if with_now else {}))
    assert (told(events), skipped(stream)) == ([("formed", 0)], {})


def test_slow_strangers_in_a_gap_do_not_refute_those_who_are_back():
    stream = ClusterStream(1, 1, 30)
    for time in range(0, 110, 10):
        round_of(stream, np.arange(100), time, True)
    round_of(stream, np.arange(30), 145, True)
    for stranger, time in enumerate([105, 110, 120, 125, 128], 200):
        round_of(stream, [stranger], time, True)
    round_of(stream, np.arange(30, 40), 146, True)
    assert set(range(40)) <= set(stream.snapshot()["id"])
    assert (stream.clock, skipped(stream)) == (146, {})


def test_a_few_slow_strangers_at_night_do_not_refute_the_only_other_object():
    stream, events = ClusterStream(1, 1, 30), []
    for time in range(0, 110, 10):
        round_of(stream, np.arange(20), time, True)
    round_of(stream, [0], 155, True)
    for time in range(105, 170, 5):
        events += round_of(stream, [100, 101, 102], time, True)
    assert [event.members for event in events if event.kind == "formed"][-1] == (0,)
    assert skipped(stream) == {}


@pytest.mark.parametrize("seed", oracle.seeds(40))
def test_a_minority_that_slips_on_a_running_stream_causes_no_event(seed):
    """One report a call. A smaller lead may be less than a window ahead of the rows that follow it."""
    rng = np.random.default_rng(seed)
    n, interval, lead = int(rng.choice([15, 40])), rng.choice([5, 10, 20]), rng.uniform(40, 60)
    times = (np.arange(0, 300, interval)[:, None] + np.sort(rng.random(n)) * interval).ravel()
    ids, start = np.arange(len(times)) % n, rng.uniform(100, 130)
    slips = np.isin(ids, rng.choice(n, max(3, int(n * rng.choice([0.05, 0.3]))), replace=False)) & (times >= start)
    is_wrong = slips & (times < start + interval * rng.choice([1, 2]))
    stream = ClusterStream(1, 3, 30)
    for row in np.flatnonzero(is_wrong | ~slips | (rng.random() < 0.5)):
        place = AWAY if is_wrong[row] else [10.0 * ids[row], 0]
        assert stream.update(place, ids[row], times[row] + lead * is_wrong[row]) == []
    assert skipped(stream) == {"early": is_wrong.sum()}


@pytest.mark.parametrize("lead", [100, 3600])
@pytest.mark.parametrize("n_wrong", [3, 15])
def test_devices_that_are_fast_for_a_few_rounds_before_an_outage_are_not_played_in_it(n_wrong, lead):
    """They are no suspects yet, and no row comes after their last reports."""
    stream, events = ClusterStream(1, 3, 30), []
    for time in [*range(0, 120, 5), *range(5000, 5050, 5)]:
        events += round_of(stream, np.arange(n_wrong * (time >= 100), 50), time, True)
        if 100 <= time < 120:
            events += send(stream, range(n_wrong), time + lead, place=AWAY)
    assert (events, skipped(stream)) == ([], {"early": 4 * n_wrong})


@pytest.mark.parametrize("slip", [150, 170, 200, 250])
def test_a_device_that_slipped_by_the_length_of_an_outage_loses_no_row_before_the_next(slip):
    rows = np.array(sorted((time, i) for i in range(40) for time in np.arange(i * 0.618 % 1 * 50, 1000, 50)))
    running, ids = rows[:, 0], rows[:, 1].astype(int)
    true = running + 150 * (running > 480) + 150 * (running > 520)
    assert find_lost_rows(ids, true + slip * (ids < 12) * (running > 410) * (running < 460), true, 60, 0) == []


@pytest.mark.parametrize("offset", [100, 480])
def test_refuted_slips_do_not_help_the_first_few_to_end_a_gap_as_long_as_their_offset(offset):
    stream = ClusterStream(1, 3, 60)
    for time in range(0, 140, 10):
        events = send(stream, range(5) if time < 100 else [], time, place=[-9, 0])
        events += send(stream, range(5), time + offset, place=[-20, 0]) if time == 100 else []
        events += [event for device in range(5, 15) for event in stream.update([5 * device, 0], device, time)]
    for device in range(5, 15):
        events += stream.update([5 * device, 0], device, 100 + offset)
    assert stream.clock == 100 + offset
    assert [event.kind for event in events] == ["dispersed"]
