"""Counts the seeded fleets in which a minority with wrong clocks costs a good row, or causes a crowd."""

import argparse
import itertools
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from wrong_fleets import ERRORS, REAL_WINDOWS, TRAFFIC, draw_fleet, draw_real_fleet, false_crowds_of, lost_rows_of

FLEETS = {  # how to draw one, and its kinds of traffic
    "small": (draw_fleet, TRAFFIC),
    "large": (partial(draw_fleet, is_large=True), TRAFFIC),
    "outnumbered": (partial(draw_fleet, are_always_most=False), TRAFFIC),
    "real": (draw_real_fleet, list(REAL_WINDOWS)),
}
MOST_SEEDS_SHOWN = 3


def count_faults(draw, errors, traffic, seed):
    warnings.filterwarnings("ignore", "These reports span")
    fleet = draw(seed, errors, traffic)
    return len(lost_rows_of(fleet)), len(false_crowds_of(fleet))


def describe(seeds, counts):
    faulty = list(itertools.compress(seeds, counts))
    shown = ", ".join(map(str, faulty[:MOST_SEEDS_SHOWN]))
    return f"{len(faulty)} (seeds {shown})" if faulty else "0"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fleets", nargs="?", choices=FLEETS, default="small")
    parser.add_argument("--first", type=int, default=200_000, help="the first seed; the tests use others")
    parser.add_argument("--runs", type=int, default=150, help="for each row of the table")
    options = parser.parse_args()
    draw, traffics = FLEETS[options.fleets]
    seeds = range(options.first, options.first + options.runs)
    print("| Clocks are off by | Traffic | Runs that lose a good row | Rows lost | Runs with a false crowd |")
    print("|---|---|---|---|---|")
    with ProcessPoolExecutor() as pool:
        for errors, traffic in itertools.product(ERRORS, traffics):
            counts = pool.map(partial(count_faults, draw, errors, traffic), seeds, chunksize=10)
            lost, crowds = zip(*counts, strict=True)
            cells = [errors, traffic, describe(seeds, lost), sum(lost), describe(seeds, crowds)]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
