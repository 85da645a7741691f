"""If all clocks are right, the way that rows are delivered must not keep objects from being live."""

from functools import partial

import numpy as np
import pytest

from clean_feeds import draw_calls, polled, shortfall_of

pytestmark = pytest.mark.filterwarnings("ignore:These reports span")


def mean_shortfall(deliver, is_large=True):
    return np.mean([shortfall_of(draw_calls(seed, deliver, is_large)) for seed in range(8)], axis=0)


def test_long_batches_of_delayed_rows_leave_few_objects_waiting():
    """They look like fast clocks, so the clock is careful."""
    _, missing = mean_shortfall(partial(polled, every=1.5, delay=0.9))
    assert missing < 0.06
