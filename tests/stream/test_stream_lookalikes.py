"""Feeds with wrong clocks that begin with the very rows of a clean feed.

Up to the row where they part, no stream can tell them apart, and the promises for the two conflict. The clean feed's
promise is kept. Each test shows that on the common rows, and then what the other feed costs and how it ends.
"""

import pickle

import pytest

from feeds import AWAY, YEAR, either_way, send, skipped, told
from gridclust import ClusterStream


def two_copies(stream):
    return stream, pickle.loads(pickle.dumps(stream))


@either_way
def test_two_slightly_fast_devices_look_like_the_end_of_a_lull(singly):
    """If it is 125, the crowd has been silent for over a window and must disperse. If it is 100, it must not."""
    stream = ClusterStream(1, 3, 30)
    for time in range(0, 100, 10):
        send(stream, range(10), time, singly)
    send(stream, range(10, 20), 100, singly, place=AWAY)
    assert told(send(stream, [10, 11], 125, singly, place=AWAY)) == [("dispersed", 0)]
    clean, fast = two_copies(stream)

    assert send(clean, range(10, 20), 125, singly, place=AWAY) == []
    assert (clean.clock, len(clean), skipped(clean)) == (125, 10, {})

    # The crowd is back with its next reports, and the fast devices cause no further event.
    events = []
    for time in range(100, 400, 10):
        events += send(fast, range(10), time, singly) + send(fast, range(12, 20), time, singly, place=AWAY)
        assert fast.snapshot()[["id", "time"]].tolist().count((0, time)) == 1
        assert len(fast.members(2)) == 10
        events += send(fast, [10, 11], time + 25, singly, place=AWAY)
    assert (told(events), fast.clock) == ([("formed", 2)], pytest.approx(390, abs=30 / 4))
    assert not {"late", "stale"} & set(skipped(fast))


@pytest.mark.parametrize("n_fast", [2, 40])
def test_devices_that_are_fast_by_just_a_window_look_like_ones_that_deliver_first(n_fast):
    """One report a call, no row is a window older than any before it. Only a batch shows both times at once."""
    singly, batched, offsets = ClusterStream(1, 3, 30), ClusterStream(1, 3, 30), [0] * (100 - n_fast) + [30] * n_fast
    for time in range(0, 600, 5):
        times = [time + offset for offset in offsets]
        assert told(send(singly, range(100), times) + send(batched, range(100), times, singly=False)) == (
            [("formed", 0)] * 2 if time == 0 else []
        )
        assert (singly.clock, batched.clock, len(batched)) == (time, time, 100 - n_fast)
    assert (len(singly), skipped(singly), list(skipped(batched))) == (100, {}, ["early"])


def test_a_grace_hides_that_from_the_events():
    stream = ClusterStream(1, 3, 30, grace=30)
    events = [event for time in range(0, 100, 10) for event in send(stream, range(10), time)]
    events += send(stream, [10, 11], 100, place=AWAY)
    for time in range(100, 400, 10):
        events += send(stream, [10, 11], time + 25, place=AWAY) + send(stream, range(10), time)
    assert told(events) == [("formed", 0)]


@either_way
def test_without_a_window_a_small_slip_looks_like_rows_out_of_order(singly):
    """If the report of 130 is right, the object must stay at it, and 110 and 120 are stale. If not, it must follow."""
    stream = ClusterStream(1, 3)
    for time in range(0, 101, 10):
        send(stream, range(10), time, singly)
    send(stream, [0], 130, place=AWAY)
    for time in (110, 120):
        send(stream, range(10), time, singly)
    assert (stream.snapshot()[["x", "time"]].tolist()[0], skipped(stream)) == ((9, 130), {"stale": 2})
    clean, slipped = two_copies(stream)

    send(clean, range(1, 10), 130, singly)
    assert (clean.snapshot()[["x", "time"]].tolist()[0], clean.clock) == ((9, 130), 130)

    # It ends when the time reaches the slip. Only the newest position counts, so nothing of it remains.
    send(slipped, range(10), 130, singly)
    assert (slipped.snapshot()[["x", "time"]].tolist(), skipped(slipped)) == ([(0, 130)] * 10, {"stale": 2})


@pytest.mark.parametrize("offset", [20_000, YEAR])
def test_without_a_window_a_fleet_that_starts_ahead_looks_like_a_backfill(offset):
    """A dead stream would stay so, and one that followed an archive heals. So here the clean feed's promise ends."""
    stream = ClusterStream(1, 3)
    for time in range(0, 100, 10):
        send(stream, range(10), time + offset, singly=False)
    for time in range(100, 300, 10):
        assert send(stream, range(10), time, singly=False, place=AWAY) == []
    assert (stream.snapshot()["x"].max(), stream.clock, skipped(stream)) == (0, offset + 90, {"stale": 200})
    send(stream, range(10), 300, singly=False, place=AWAY)
    assert (stream.snapshot()[["x", "time"]].tolist(), stream.clock, skipped(stream)) == ([(9, 300)] * 10, 300, {})
    clean, corrected = two_copies(stream)

    # The live feed goes on, and those that have yet to report are back where they were.
    send(clean, range(6), offset + 100, singly=False, place=[5, 5])
    assert clean.snapshot()[["x", "time"]].tolist() == [(5, offset + 100)] * 6 + [(0, offset + 90)] * 4
    assert clean.clock == offset + 100

    # The wrong reports do not come back when the time reaches their dates.
    for time in range(310, 20_200, 10):
        send(corrected, range(5 * (time % 20 // 10), 5 * (time % 20 // 10) + 5), time, singly=False, place=AWAY)
        assert (corrected.snapshot()["x"].min(), corrected.clock) == (9, time)
    assert skipped(corrected) == {}


@either_way
@pytest.mark.parametrize("offset", [YEAR, -YEAR])
def test_wrong_devices_that_are_most_of_those_heard_look_like_right_ones(offset, singly):
    """A stream knows no date but the reports'. So three are right and two wrong, or three wrong and two right."""
    stream, times = ClusterStream(1, 2, 30), [0, 0, 0, offset, offset]
    for time in range(0, 100, 10):
        send(stream, range(5), [time + each for each in times], singly)
    assert (stream.clock, stream.members(0).tolist()) == (90, [0, 1, 2])
    clean, mistaken = two_copies(stream)

    send(clean, range(5, 15), 100, singly)
    assert (clean.clock, sum(skipped(clean).values()) > 0) == (100, True)

    # The rest of the fleet sides with the two, whose reports are then played.
    events = send(mistaken, range(3, 15), 100 + offset, singly)
    assert mistaken.clock == 100 + offset
    assert (3, 4) in [event.members for event in events if event.kind == "formed"]
