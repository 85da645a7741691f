"""Timing, memory, and Markdown rows."""

import os
import re
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np


def chosen(names):
    """The names that match the regular expression in GRIDCLUST_ROWS, or all of them."""
    return [name for name in names if re.search(os.environ.get("GRIDCLUST_ROWS", ""), name)]


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def best(call, seconds=1.5):
    """The least time of three calls or more, and the result. A call of over 5 s runs once."""
    times = []
    while not times or ((sum(times) < seconds or len(times) < 3) and min(times) < 5):
        result = None  # so that it is not held during the next call
        elapsed, result = timed(call)
        times.append(elapsed)
    return min(times), result


def apart(function, *arguments):
    """Call a function in a process of its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_memory():
    if sys.platform == "linux":  # ru_maxrss would start at the parent's peak
        with open("/proc/self/status") as status:
            return next(int(line.split()[1]) * 1024 for line in status if line.startswith("VmHWM"))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def ms(seconds):
    return f"{seconds * 1e3:,.0f}" if seconds >= 0.1 else f"{seconds * 1e3:.3g}"


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells):
    row(*cells)
    row("---", *["--:"] * (len(cells) - 1))
