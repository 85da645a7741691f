"""plot.timeline."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest
from matplotlib import dates, pyplot

from gridclust import ClusterStream, Event, plot

NOON = dt.datetime(2027, 1, 1, 12)


def event(kind, time, cluster, since, others=(), size=5, **more):
    return Event(kind, time, cluster, others, size, (0, 0), since, **more)


def bars(ax):
    """The row, start, end and size of each."""
    (drawn,) = ax.collections
    boxes = [path.get_extents() for path in drawn.get_paths()]
    sizes = drawn.get_array().tolist()
    return [(round((box.y0 + box.y1) / 2), box.x0, box.x1, size) for box, size in zip(boxes, sizes, strict=True)]


def by_cluster(ax):
    """The start, end and size of each, and whether it is marked as open."""
    names = {row: int(label.get_text()) for row, label in zip(ax.get_yticks(), ax.get_yticklabels(), strict=True)}
    marks = {tuple(mark) for line in ax.lines for mark in line.get_xydata()}
    return {names[row]: (start, end, size, (end, row) in marks) for row, start, end, size in bars(ax)}


def test_each_way_to_start_and_to_end(ax):
    events = [
        event("formed", 10, 1, since=4),
        event("dispersed", 12, 0, since=-3, peak_size=30),
        event("split", 20, 1, since=4, others=(2, 3, 4), peak_size=12),
        event("merged", 30, 2, since=20, others=(3, 99), size=8),
        event("dispersed", 50, 1, since=4, peak_size=14, until=45),
        event("formed", 60, 5, since=60),
    ]
    assert plot.timeline(iter(events), ax) is ax
    assert by_cluster(ax) == {
        0: (-3, 12, 30, False),
        1: (4, 45, 14, False),
        2: (20, 60, 8, True),
        3: (20, 30, None, False),
        4: (20, 60, None, True),
        5: (60, 60, 5, True),
    }
    assert ax.get_xlim()[0] < -3 and ax.get_xlim()[1] > 60
    assert ax.get_legend().get_texts()[0].get_text() == "still open"


@pytest.mark.parametrize("zone", [None, dt.timezone(dt.timedelta(hours=9))])
def test_a_streams_dates_are_shown_in_their_zone(zone, ax):
    stream, start = ClusterStream(1, 2, window=4 * 3600), NOON.replace(tzinfo=zone)
    events = stream.update([[0, 0], [0, 1]], ids=["a", "b"], time=start)
    events += stream.advance(start + dt.timedelta(hours=4))
    plot.timeline(events, ax)
    assert by_cluster(ax) == {0: (dates.date2num(start), dates.date2num(start + dt.timedelta(hours=4)), 2, False)}
    hour = events[0].time.hour
    assert ax.xaxis.get_major_formatter().format_data_short(dates.date2num(start)) == f"2027-01-01 {hour:02}:00:00"


def test_the_axis_reads_in_the_events_own_zone(ax):
    start = NOON.replace(tzinfo=dt.timezone(dt.timedelta(hours=9)))
    plot.timeline([event("dispersed", start + dt.timedelta(hours=4), 0, start)], ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == [f"{hour}:00" for hour in range(12, 17)]


def test_a_stream_with_no_clock(ax):
    stream = ClusterStream(1, 2)
    plot.timeline(stream.update([[0, 0], [0, 1]], ids=["a", "b"]) + stream.remove(["a"]), ax)
    assert by_cluster(ax) == {0: (0, 1, 2, False)} and ax.get_xlabel() == "event"


def test_thousands_of_alerts_share_rows_without_overlap(ax):
    rng = np.random.default_rng(0)
    starts, sizes = rng.uniform(0, 1000, 2000), rng.integers(3, 3000, 2000)
    ends = starts + rng.exponential(5, 2000)
    plot.timeline([event("dispersed", ends[k], k, starts[k], peak_size=sizes[k], size=3) for k in range(2000)], ax)
    drawn = np.array(sorted(bars(ax)))
    assert sorted(map(tuple, drawn[:, 1:])) == sorted(zip(starts, ends, sizes, strict=True))
    assert drawn[:, 0].max() < 50
    assert ((drawn[1:, 0] > drawn[:-1, 0]) | (drawn[1:, 1] > drawn[:-1, 2])).all()


def test_no_events_give_empty_axes(ax):
    assert plot.timeline([], ax) is ax and not ax.has_data() and len(ax.figure.axes) == 1


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([[event("formed", 0, 0, 0)]], "not list"),
        ([{"kind": "formed"}], "lacks the fields"),
        (pd.DataFrame([event("formed", 0, 0, 0)]), "this table"),
        ([event("formed", 0, 0, 0), event("formed", NOON, 1, NOON)], "all numbers"),
        ([event("formed", time, 0, time) for time in (NOON, NOON.replace(tzinfo=dt.timezone.utc))], "zone"),
    ],
)
def test_bad_events(events, message, ax):
    with pytest.raises(ValueError, match=message):
        plot.timeline(events, ax)
    assert not ax.has_data()


@pytest.mark.parametrize("start", [0.0, NOON, NOON.replace(tzinfo=dt.timezone.utc)])
def test_a_log_of_json_is_drawn_like_the_events(start, ax):
    stream = ClusterStream(eps=1, min_samples=2, window=60)
    later = start + (dt.timedelta(seconds=100) if start else 100)
    events = stream.update([[0, 0], [0, 1]], ids=["a", "b"], time=start) + stream.advance(later)
    plot.timeline([json.loads(json.dumps({**one.to_dict(), "city": "Oslo"})) for one in events], ax)
    expected = plot.timeline(events)
    assert len(bars(ax)) == 1 and bars(ax) == bars(expected)
    pyplot.close(expected.figure)
