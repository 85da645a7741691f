"""Good rows that a wrong clock has skipped come back with the right one."""

import pickle

import numpy as np
import pytest

import oracle
from feeds import AWAY, HOUR, SPOT, YEAR, either_way, send, skipped
from gridclust import ClusterStream
from lost_rows import find_lost_rows
from wrong_fleets import draw_fleet, false_crowds_of

any_offset = pytest.mark.parametrize("offset", [YEAR, -YEAR, HOUR, -HOUR])


def after_a_day(wrong=(), offset=0, **durations):
    """Twenty objects, far from each other, whose last reports are at 90."""
    stream, ids = ClusterStream(1, 3, 30, **durations), np.arange(20)
    for time in range(0, 100, 10):
        stream.update(np.c_[5.0 * ids, np.full(20, 50)], ids, time + offset * np.isin(ids, wrong))
    return stream


def outvote(stream, offset, times, singly=True):
    """After a gap seven strangers take the clock, and skip the crowd of objects 0 to 2."""
    for time in times:
        stream.update(np.c_[5.0 * np.arange(7), np.full(7, -50)], range(100, 107), time + offset)
        if time >= times[0] + 40:
            assert send(stream, range(3), time, singly) == []
    assert stream.clock == times[-1] + offset


def come_back(stream, time):
    return stream.update(np.c_[5.0 * np.arange(17), np.full(17, 50)], range(3, 20), time)


@either_way
@any_offset
def test_a_crowd_that_was_outvoted_and_has_left_is_played(offset, singly):
    stream = after_a_day(min_duration=60)
    outvote(stream, offset, range(10_000, 10_200, 10), singly)
    assert sum(skipped(stream).values()) > 30
    copy = pickle.loads(pickle.dumps(stream))
    formed, dispersed = come_back(stream, 10_500)
    assert [formed, dispersed] == come_back(copy, 10_500)
    assert (formed.kind, formed.members, formed.since) == ("formed", (0, 1, 2), 10_060)
    assert (dispersed.kind, dispersed.until, stream.clock, skipped(stream)) == ("dispersed", 10_220, 10_500, {})


@pytest.mark.parametrize("offset", [HOUR, -HOUR])
def test_a_clock_may_be_wrong_for_longer_than_its_offset(offset):
    stream = after_a_day()
    outvote(stream, offset, range(10_000, 20_000, 10))
    formed, *_ = come_back(stream, 20_000)
    assert (formed.members, formed.since, stream.clock, skipped(stream)) == ((0, 1, 2), 10_060, 20_000, {})


@any_offset
def test_now_brings_them_back_too(offset):
    stream = after_a_day()
    outvote(stream, offset, range(10_000, 10_200, 10))
    formed, _ = stream.update(np.c_[5.0 * np.arange(17), np.full(17, 50)], range(3, 20), now=10_500)
    assert (formed.members, skipped(stream)) == ((0, 1, 2), {})


def test_advance_plays_the_rows_that_wait():
    stream = after_a_day()
    assert send(stream, range(3), 1000) == []
    assert [(event.kind, event.since) for event in stream.advance(2000)] == [("formed", 1000), ("dispersed", 1000)]
    assert skipped(stream) == {}


def test_a_removed_object_does_not_come_back():
    stream = after_a_day()
    outvote(stream, YEAR, range(10_000, 10_200, 10))
    stream.remove([0])
    assert (come_back(stream, 10_500), skipped(stream)) == ([], {"late": 16})


def test_only_the_last_16384_rows_come_back():
    stream, sizes = after_a_day(), []
    outvote(stream, YEAR, range(10_000, 10_050, 10))
    for time in range(10_050, 70_000, 10):
        stream.update([*[AWAY] * 4, *[SPOT] * 3], [100, 101, 102, 103, 0, 1, 2], [time + YEAR] * 4 + [time] * 3)
        sizes += [len(pickle.dumps(stream))] if time in (40_000, 69_990) else []
    assert sizes[1] < 1.01 * sizes[0]
    formed = next(event for event in come_back(stream, 70_000) if event.kind == "formed")
    assert formed.since == pytest.approx(70_000 - 10 * 16_384 / 7, abs=60)


@pytest.mark.parametrize("offset", [YEAR, -YEAR])
def test_what_most_of_the_fleet_refused_stays_skipped(offset):
    """Strangers with the same wrong date take the clock at night. The day's wrong crowd is not played for them."""
    stream = after_a_day()
    for time in range(100, 200, 10):
        come_back(stream, time) + send(stream, range(3), time + offset)
    assert [event for time in range(500, 600, 10) for event in send(stream, [100, 101], time + offset)] == []
    assert stream.clock == 590 + offset


@pytest.mark.parametrize("offset", [YEAR, -YEAR])
def test_a_long_error_is_undone_even_if_most_of_those_known_shared_it(offset):
    stream = after_a_day(range(20), offset)
    for time in range(100, 200, 10):
        come_back(stream, time + offset) + send(stream, [50, 51, 52], time)
    events = stream.update(np.c_[5.0 * np.arange(30), np.full(30, -50)], range(100, 130), 500)
    assert ([event.members for event in events], skipped(stream)) == ([(50, 51, 52)] * 2, {})


def test_a_crowd_that_was_live_before_the_clock_fell_is_not_announced_again():
    stream = after_a_day()
    events = send(stream, range(3), 90)
    for time in range(1000, 1200, 10):
        events += send(stream, [100, 101], time - YEAR, place=AWAY)
    events += come_back(stream, 1500)
    assert ([event.kind for event in events], skipped(stream)) == (["formed", "dispersed"], {})


def test_wrong_votes_do_not_take_the_clock_back_to_those_that_a_gap_left_behind():
    stream = after_a_day()
    come_back(stream, 1000)
    for time in range(5000, 5040, 10):
        send(stream, range(3), time)
    assert send(stream, [100, 101], 5030 - YEAR, place=AWAY) == []
    assert (stream.clock, len(stream)) == (5030, 3)


# A known wrong device that has been corrected


@any_offset
@pytest.mark.parametrize("times", [[10_000], [9980, 9990, 10_000], [125]], ids=str)
def test_a_corrected_device_that_reports_first_after_a_gap_loses_no_row(times, offset):
    stream = after_a_day([0], offset)
    before = sum(skipped(stream).values()) + (offset > 0)  # its last wrong report still waits
    for time in times:
        send(stream, [0], time)
    if times == [125]:  # a lull, which the clock runs through
        come_back(stream, 110)
    come_back(stream, times[-1])
    assert stream.snapshot()[["id", "time"]].tolist().count((0, times[-1])) == 1
    assert sum(skipped(stream).values()) == before


@pytest.mark.parametrize("offset", [YEAR, -YEAR])
def test_corrected_devices_that_come_and_go_in_a_gap_are_played(offset):
    stream = after_a_day([0, 1, 2], offset)
    assert send(stream, range(3), 5000) + send(stream, range(3), 5010) == []
    assert [(event.kind, event.since) for event in come_back(stream, 10_000)] == [("formed", 5010), ("dispersed", 5010)]


@pytest.mark.parametrize(("offset", "time"), [(HOUR, 95), (-HOUR, HOUR + 1000), (HOUR, 1000), (YEAR, 1000)])
def test_devices_that_are_still_wrong_are_not_played(offset, time):
    """In the first case the gap is just as long as their offset."""
    stream = after_a_day([0, 1, 2], offset)
    send(stream, range(3), time + offset)
    assert come_back(stream, HOUR + (95 if time == 95 else 2000)) == []
    assert len(stream) == 17


@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize("seed", oracle.seeds(100))
def test_shifts_of_a_few_devices_lose_no_good_row(seed):
    """Up to 40% of a fleet are wrong, but those on a shift are drawn at random, so the wrong ones often are most."""
    rng = np.random.default_rng(seed)
    n, ids, true = int(rng.choice([10, 30, 100])), [], []
    years = np.resize(rng.choice([-19.6, -3, 1, 19.6], rng.choice([1, n])), n)
    offsets = rng.permutation(YEAR * years * (np.arange(n) < rng.choice([0.2, 0.4]) * n))
    for _ in range(8):
        start = max(true, default=1e9) + rng.choice([5, 40, 1000])
        for device in rng.permutation(n)[: rng.choice([1, 2, 3, 5, 8, n])]:
            times = start + rng.integers(rng.choice([10, 100])) + 10 * np.arange(rng.integers(1, 15))
            ids, true = [*ids, *[device] * len(times)], [*true, *times]
    ids, true = np.take(ids, np.argsort(true, kind="stable")), np.sort(true)
    assert find_lost_rows(ids, true + offsets[ids], true, 30, rng.choice([0, 10])) == []


@either_way
@pytest.mark.parametrize("offset", [-3600, -300, 300, 3600])
def test_reports_that_most_of_the_fleet_refused_are_played_when_it_is_outvoted(offset, singly):
    """Twelve wrong devices hold the clock against a crowd of ten, until half of them leave and two right ones come."""
    stream, events = ClusterStream(1, 3, 30), []
    for time in range(0, 1100, 10):
        events += send(stream, range(100, 112 if time < 900 else 106), time + offset, singly, place=[9, 9])
        events += send(stream, range(10 if time < 1000 else 12), time, singly) if time >= 100 else []
        assert time not in range(100, 1000) or stream.clock == time + offset
    assert stream.clock == 1090
    crowds = [event for event in events if event.kind == "formed" and 0 in event.members]
    assert len(crowds) == 1
    assert crowds[0].since < 130


@pytest.mark.parametrize("seconds", [0, 10, 40])
@pytest.mark.parametrize(("gap", "offset"), [(70, 150), (150, 150)])
def test_a_fleet_that_trickles_back_loses_no_row_to_slow_devices_that_run_the_clock_on(gap, offset, seconds):
    """8 of 40 devices are slow, so after the gap their reports are in time by the clock that stood in it."""
    true = (np.arange(0, 1080, 10)[:, None] + np.arange(40) / 4).ravel()
    ids = np.arange(len(true)) % 40
    is_heard = (true < 480) | (true > 480 + (ids * 7 % 40) * 9)
    ids, true = ids[is_heard], (true + gap * (true > 480))[is_heard]
    assert find_lost_rows(ids, true - offset * ((ids % 5 == 4) & (true > 415)), true, 60, seconds) == []


@either_way
def test_an_outage_does_not_bear_out_reports_that_were_further_ahead_than_it_is_long(singly):
    """The fleet is small, so it might all be wrong. But its clock has run on since it refused them."""
    stream, events, places = ClusterStream(1, 2, 60), [], [[5.0 * device, 0] for device in range(7)]
    for time in [*range(0, 500, 20), *range(840, 1000, 20)]:
        events += [event for device in range(7) for event in stream.update(places[device], device, time)]
        events += send(stream, [7, 8], time + 660, singly, place=[-9, 0])
    assert (events, stream.clock) == ([], 980)


@pytest.mark.filterwarnings("ignore:These reports span")
@pytest.mark.parametrize("seed", [60, 143, 186])
def test_an_outage_that_ends_near_the_dates_of_refused_reports_makes_no_crowd_of_them(seed):
    assert false_crowds_of(draw_fleet(seed, "3 to 30 windows", "outage")) == []


def test_those_that_waited_through_a_short_jump_are_played_when_a_tie_takes_the_clock_on():
    """Thirty slow devices cut the jump short, and refute the twelve that were back first. Thirty more are back then."""
    stream = ClusterStream(1, 1, 60)
    send(stream, range(92), np.repeat([0, 50_000, 30_000, 50_010], [20, 12, 30, 30]))
    assert (sorted(stream.snapshot()["id"]), skipped(stream)) == ([*range(20, 32), *range(62, 92)], {})


def test_a_majority_that_gathers_among_the_rows_of_a_wrong_clock_loses_none_of_its_first_reports():
    """Two good devices are heard for each slow one, so their votes stay unopposed, as they would after a gap."""
    is_good = np.r_[np.repeat([False, True, False], [30, 10, 12]), np.tile([True, True, False], 40)]
    stream = ClusterStream(1, 1, 60)
    send(stream, range(len(is_good)), HOUR * is_good + np.arange(len(is_good)) / 10)
    assert (sorted(stream.snapshot()["id"]), stream.skipped["early"]) == (np.flatnonzero(is_good).tolist(), 0)
