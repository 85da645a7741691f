"""If all clocks are right, the way that rows are delivered must not keep objects from being live."""

from functools import partial

import numpy as np
import pytest

from clean_feeds import draw_calls, polled, polled_at_random, shortfall_of, stalled
from gridclust import ClusterStream
from wrong_fleets import WINDOW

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
