"""Cutting a table into the calls that a live feed would have made."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np

from .intake import NO_REPORTS, Call


def cut_into_steps(table: Call, step: float, next_due: Callable[[], float]) -> Iterator[Call]:
    """One call for each step that has rows, and one for each empty step in which something comes due."""
    reports = table.reports.take(np.argsort(table.reports.times, kind="stable"))
    times, n_invalid = reports.times, table.n_invalid
    # The last object may be a broken device, so the clock is pushed no further than the others go.
    names = reports.names
    horizon = next((times[row] for row in reversed(range(len(times))) if names[row] != names[-1]), -math.inf)
    starts = np.flatnonzero(np.diff(np.floor(times / step), prepend=-math.inf)).tolist()
    now = -math.inf
    for start, stop in zip(starts, [*starts[1:], len(times)], strict=True):
        while (due := max(next_due(), math.nextafter(now, math.inf))) < min(times[start], horizon):
            now = max(float(np.ceil(due / step)) * step, due)
            if now < min(times[start], horizon):
                yield table._replace(reports=NO_REPORTS, n_invalid=0, now=now)
        now = min(times[stop - 1], horizon)
        yield table._replace(reports=reports.take(np.arange(start, stop)), n_invalid=n_invalid, now=now)
        n_invalid = 0
