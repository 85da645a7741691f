"""Measures how many objects a stream leaves waiting when all clocks are right, for each way to deliver the rows."""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from clean_feeds import draw_calls, listed, overlapping, polled, polled_at_random, shortfall_of, stalled, uploaded

DELIVERIES = {
    "A call every half window": partial(polled, every=0.5),
    "The same, but one call catches up on 1 to 4 windows": partial(stalled, every=0.5),
    "Calls at random, 0.7 windows apart on average": partial(polled_at_random, every=0.7),
    "A call every 1.5 windows": partial(polled, every=1.5),
    "The same, with rows delayed by up to 0.9 windows": partial(polled, every=1.5, delay=0.9),
    "Each window, the rows of the last 5": partial(overlapping, every=1, span=5),
    "Every object's last row, four times a window": partial(listed, every=0.25),
    "The same, with 60% parked from the start": partial(listed, every=0.25, parked=0.6),
    "Each device uploads its rows every 3 windows": partial(uploaded, every=3),
}


def share_missing(deliver, is_large, seed):
    warnings.filterwarnings("ignore", "These reports span")
    return shortfall_of(draw_calls(seed, deliver, is_large)).missing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=200_000, help="the first seed; the tests use lower ones")
    parser.add_argument("--runs", type=int, default=200, help="for each cell of the table")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.runs)
    print("| Delivery | `small` | `large` |\n|---|--:|--:|")
    with ProcessPoolExecutor() as pool:
        for name, deliver in DELIVERIES.items():
            runs = (pool.map(partial(share_missing, deliver, large), seeds, chunksize=10) for large in (False, True))
            print("|", name, "|", " | ".join(f"{np.mean(list(shares)):.1%}" for shares in runs), "|", flush=True)


if __name__ == "__main__":
    main()
