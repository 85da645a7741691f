"""Cutting a table into the calls that a live feed would have made."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._base.types import Array, Floats
from .intake import Call

GAP_IN_HALVES = 10


def cut_into_steps(
    table: Call, step: float, window: float, next_due: Callable[[], float], n_live: Callable[[], int]
) -> Iterator[Call]:
    """One call for each step that has rows, and one for each empty step in which something comes due.

    The calls set the clock, up to the `horizon`. Beyond it are the last object's rows, and a brief ending by a few
    objects after a gap. Those may be from wrong clocks, so they are left to vote.
    """
    reports = table.reports.take(np.argsort(table.reports.times, kind="stable"))
    times, n_invalid = reports.times, table.n_invalid
    names = reports.names
    horizon = next((times[row] for row in reversed(range(len(times))) if names[row] != names[-1]), -math.inf)
    # Without a window, a gap is one that dwarfs the first half of the table.
    gap = window if window < math.inf else GAP_IN_HALVES * max(step, times[len(times) // 2] - times[0])
    ending = _find_brief_ending(times, gap)
    n_in_rest = _count_last_objects(names[ending:])
    starts = np.flatnonzero(np.diff(np.floor(times / step), prepend=-math.inf)).tolist()
    now = -math.inf
    for start, stop in zip(starts, [*starts[1:], len(times)], strict=True):
        if start >= ending and times[start] - times[start - 1] >= gap and n_in_rest[start - ending] < n_live():
            horizon = min(horizon, now)
        while (due := max(next_due(), math.nextafter(now, math.inf))) < min(times[start], horizon):
            now = max(float(np.ceil(due / step)) * step, due)
            if now < min(times[start], horizon):
                yield Call(table.schema, now=now)
        now = min(times[stop - 1], horizon)
        rows = reports.take(np.arange(start, stop))
        yield Call(table.schema, rows, now if times[start] <= horizon else -math.inf, n_invalid)
        n_invalid = 0


def _count_last_objects(names: Any) -> Array:
    """For each row, how many different objects it and the later rows have."""
    is_last = np.zeros(len(names), np.intp)
    is_last[np.unique(names[::-1], return_index=True)[1]] = 1
    return is_last.cumsum()[::-1]


def _find_brief_ending(times: Floats, window: float) -> int:
    """The first row, after a gap, from which no stretch between gaps lasts a window."""
    firsts = np.flatnonzero(np.diff(times, prepend=-math.inf) >= window)
    ends = np.append(firsts[1:], len(times))
    lasting = np.flatnonzero(times[ends - 1] - times[firsts] >= window)
    return int(ends[lasting[-1] if len(lasting) else 0])
