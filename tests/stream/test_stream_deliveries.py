"""If all clocks are right, the way that rows are delivered must not keep objects from being live."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest

from clean_feeds import LENGTH, draw_calls, listed, overlapping, polled, polled_at_random, shortfall_of, stalled
from feeds import send, told
from gridclust import ClusterStream
from gridclust._core.stream import tables
from wrong_fleets import REAL_WINDOWS, WINDOW, read_feed

pytestmark = pytest.mark.filterwarnings("ignore:These reports span")


def mean_shortfall(deliver, is_large=True):
    return np.mean([shortfall_of(draw_calls(seed, deliver, is_large)) for seed in range(8)], axis=0)


def test_long_batches_of_delayed_rows_leave_few_objects_waiting():
    """They look like fast clocks, so the clock is careful."""
    _, missing = mean_shortfall(partial(polled, every=1.5, delay=0.9))
    assert missing < 0.06


@pytest.mark.parametrize("span", [1.1, 1.5, 1.9])
def test_the_clock_goes_to_the_end_of_an_even_batch_that_is_longer_than_a_window(span):
    stream, step = ClusterStream(1, 1, WINDOW), WINDOW / 100
    for ids in np.split(np.arange(1000), [50, 100, 150, 200, *range(250, 1000, round(100 * span))]):
        stream.update(ids[:, None] * [5.0, 0], ids, step * ids)
        assert stream.clock == step * ids[-2]


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    ("deliver", "every"), [(polled, 1.1), (polled, 1.5), (polled, 2.5), (polled_at_random, 0.7), (stalled, 0.5)]
)
def test_rows_that_come_in_order_are_live_however_long_the_batches(deliver, every, is_large):
    behind, missing = mean_shortfall(partial(deliver, every=every), is_large)
    assert behind < 0.05 and missing < 0.01


def test_a_batch_with_a_break_holds_the_clock_only_until_the_next_goes_on_from_it():
    stream, step = ClusterStream(1, 1, WINDOW), WINDOW / 100
    for ids in np.split(np.arange(200), 4):
        stream.update(ids[:, None] * [5.0, 0], ids, step * ids)
    ids = np.r_[200:260, 290:330]
    stream.update(ids[:, None] * [5.0, 0], ids, step * ids)
    assert stream.clock < step * 280
    for ids in np.split(np.arange(330, 630), 6):
        stream.update(ids[:, None] * [5.0, 0], ids, step * ids)
        assert stream.clock == step * ids[-2]


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize(
    "deliver",
    [
        partial(overlapping, every=0.5, span=2),
        partial(overlapping, every=1, span=5),
        partial(listed, every=0.25),
        partial(listed, every=1.5),
        partial(listed, every=0.25, parked=0.6),
    ],
)
def test_rows_that_are_sent_again_do_not_hold_the_clock(deliver, is_large):
    behind, missing = mean_shortfall(deliver, is_large)
    assert behind < 0.05 and missing < 0.02


@pytest.mark.parametrize("parked", [0, 0.6])
@pytest.mark.parametrize("name", REAL_WINDOWS)
def test_lists_of_the_last_positions_of_buses_and_ships(real, name, parked):
    ids, times = read_feed(name)
    for start in np.quantile(times, [0.2, 0.45, 0.7]):
        is_within = (start <= times) & (times < start + LENGTH)
        some_ids, some_times = pd.factorize(ids[is_within])[0], times[is_within] - start
        lists = listed(np.random.default_rng(0), some_ids, some_times, 0.25, parked)
        assert shortfall_of([(some_ids[rows], some_times[rows]) for rows in lists]).missing < 0.02


@pytest.mark.parametrize("is_copied", [False, True])
@pytest.mark.parametrize("n_parked", [30, 140_000])
def test_a_parked_majority_does_not_take_the_clock_back(n_parked, is_copied):
    stream, events, ids = ClusterStream(1, 3, WINDOW), [], np.arange(10 + n_parked)
    places, parked_at = np.where(ids < 10, 0, ids)[:, None] * [5.0, 0], -2 * WINDOW * (1 + np.arange(n_parked))
    for time in range(0, 3 * WINDOW, WINDOW // 2):
        events += stream.update(places, ids, np.append([time] * 10, parked_at))
        assert (stream.clock, len(stream)) == (time, 10)
        stream = pickle.loads(pickle.dumps(stream)) if is_copied else stream
    assert told(events) == [("formed", 0)]


@pytest.mark.parametrize("singly", [False, True])
def test_a_majority_that_parks_does_not_take_the_clock_back_after_an_outage(singly):
    stream = ClusterStream(1, 3, WINDOW)
    for time in [*range(0, 300, 15), *range(3000, 3300, 15)]:
        send(stream, range(40), [time] * 10 + [min(time, 60)] * 30, singly)
        assert stream.clock == time
    assert len(stream) == 10


@pytest.mark.parametrize("page", [1, 7, 20])
@pytest.mark.parametrize("every", [1, 1.5, 3])
def test_pages_of_parked_objects_do_not_take_the_clock_back_between_rare_lists(every, page):
    stream, ids, clocks = ClusterStream(1, 3, WINDOW), np.arange(60), []
    for number in range(20):
        times = every * WINDOW * np.where(ids < 40, min(number, 3), number)
        for rows in np.split(ids, range(page, 60, page)):
            stream.update(rows[:, None] * [5.0, 0], rows, times[rows])
            clocks.append(stream.clock)
        assert number < 6 or (stream.clock, len(stream)) == (times[-1], 20)
    assert (np.diff(clocks[1:]) >= 0).all()


def test_a_listed_majority_that_goes_on_reporting_takes_the_clock_back():
    stream = ClusterStream(1, 3, WINDOW)
    send(stream, range(10), 9000, singly=False)
    for time in range(0, 120, 10):
        send(stream, range(40), [9000 + time] * 10 + [time // 30 * 30] * 30, singly=False)
    assert (stream.clock, len(stream)) == (90, 30)


def test_an_old_time_is_forgotten_with_its_object_or_after_many_rows():
    def remembered():
        return tables.read_old_times(stream._keeper.window)[0].tolist()

    stream = ClusterStream(1, 3, WINDOW)
    send(stream, range(10), 1000)
    send(stream, [10, 11], 0)
    stream.remove([10])
    assert remembered() == [11]
    stream.update(np.zeros((1 << 17, 2)), np.arange(1 << 17) % 10, 1001)
    assert remembered() == []


def test_a_listed_fleet_that_is_corrected_soon_takes_the_clock_back():
    stream, phases = ClusterStream(1, 1, WINDOW), np.linspace(0, 89, 50)
    for time in range(90, 600, 5):
        last = time - (time - phases) % 90
        stream.update(np.arange(50)[:, None] * [5.0, 0], np.arange(50), last + 12 * WINDOW * (last < 300))
        assert time < 360 or abs(time - stream.clock) < WINDOW


def test_a_large_list_is_forgotten_a_few_windows_after_its_last_call():
    stream = ClusterStream(1, 3, WINDOW)
    for now in range(0, 50, 10):
        stream.update(np.arange(20_000)[:, None] * [5.0, 0], np.arange(20_000), 0, now=now)
    window, sizes = stream._keeper.window, []
    for time in range(100, 1200, 100):
        send(stream, range(50), time, singly=False)
        sizes.append(len(pickle.dumps(stream)))
    assert sizes[0] > 100_000 > 10_000 > sizes[-1]
    assert stream._keeper.window is not window and not stream._keeper.window.is_sparse
