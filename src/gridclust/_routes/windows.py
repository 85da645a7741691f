"""Times and groups for the routes that list pairs: rows are put in order, and searched a window at a time.

    rows by group and time   | group 0 | 1 | 2 | 3 . . . . . . . . . . . . . . . . . . . |
    windows                  [ owned           ]
                                               [ owned       | in reach ]
                                                             [ owned       | in reach ]

A window gives the pairs whose earlier end it owns. So the work follows the sizes of the groups and the span of
`time_eps`, and not the square of all rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._base.threads import SERIAL, ThreadPool
from .._base.types import NOISE, Array, Marks, Rows
from .._stages.pairs import PairFinder, attach_all
from .._stages.scope import NO_SCOPE, Scope
from . import tuning

MakeFinder = Callable[[Any], PairFinder]  # for some of the rows


class Timeline(NamedTuple):
    """Rows in the order of their groups, and within one of their times."""

    rows: Rows
    keys: Array  # complex, which NumPy sorts by the real part, the group, and then by the imaginary one, the time
    time_limit: float

    @classmethod
    def of(cls, scope: Scope) -> Timeline:
        keys = np.zeros(len(scope.columns()[0]), complex)
        if scope.groups is not None:
            keys.real = scope.groups
        if scope.times is not None:
            keys.imag = scope.times
        rows = np.lexsort(scope.columns()).astype(np.uint32)
        return cls(rows, keys.take(rows), scope.time_limit)

    def reach(self, first: complex, last: complex) -> tuple[int, int]:
        """The places of all rows that may be neighbours of a row with a key from `first` to `last`."""
        earlier, later = (self.time_limit * (1 + 2.0**-50) + abs(key.imag) * 2.0**-50 for key in (first, last))
        start = self.keys.searchsorted(complex(first.real, first.imag - earlier))
        return int(start), int(self.keys.searchsorted(complex(last.real, last.imag + later), "right"))

    def windows(self) -> Iterator[tuple[int, int, int]]:
        """The start of each, the stop of what it owns, and the stop of what is in reach. It owns at least half."""
        start, n_rows = 0, len(self.rows)
        while start < n_rows:
            stop = min(start + tuning.LEAST_WINDOW, n_rows)
            while (end := self.reach(self.keys.item(start), self.keys.item(stop - 1))[1]) - stop > stop - start:
                stop = end
            if self.keys.item(end - 1) == self.keys.item(stop - 1) or end == n_rows:
                stop = end  # they reach no further
            yield start, stop, end
            start = stop


class WindowFinder:
    """A pair finder whose pairs are also within a scope."""

    def __init__(self, points: Any, scope: Scope, make_finder: MakeFinder) -> None:
        self.points, self.scope, self.make_finder, self.timeline = points, scope, make_finder, Timeline.of(scope)

    def count_pairs(self) -> float:
        """That `own_pairs` measures."""
        return sum((end - start) ** 2 / 2 for start, _, end in self.timeline.windows())

    def own_pairs(self, pool: ThreadPool) -> Iterator[Rows]:
        for start, stop, end in self.timeline.windows():
            rows = self.timeline.rows[start:end]
            for pairs in self.make_finder(self.points[rows]).own_pairs(self._pool_for(len(rows) ** 2, pool)):
                owned = pairs.compress(np.minimum(pairs[:, 0], pairs[:, 1]) < stop - start, axis=0)
                yield self.scope.keep_pairs(rows.take(owned), self.scope)

    def pairs_with(self, queries: Any, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Iterator[Rows]:
        asked = Timeline.of(scope)
        for start, stop, _ in asked.windows():
            first, last = self.timeline.reach(asked.keys.item(start), asked.keys.item(stop - 1))
            if first < last:
                ours, theirs = asked.rows[start:stop], self.timeline.rows[first:last]
                finder = self.make_finder(self.points[theirs])
                for pairs in finder.pairs_with(queries[ours], self._pool_for(len(ours) * len(theirs), pool)):
                    yield scope.keep_pairs(np.column_stack([ours[pairs[:, 0]], theirs[pairs[:, 1]]]), self.scope)

    def _pool_for(self, n_pairs: int, pool: ThreadPool) -> ThreadPool:
        """On a busy machine, waiting for the threads of BLAS takes far longer than a small window does."""
        return pool if n_pairs * self.points.shape[1] >= tuning.LEAST_SHARED_WINDOW else SERIAL


class PairIndex:
    """Core points in a pair finder, with their cluster numbers."""

    def __init__(self, finder: PairFinder, numbers: Marks) -> None:
        self.finder, self.numbers = finder, numbers

    def mark(self, points: Any, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Marks:
        if isinstance(self.finder, WindowFinder):
            pairs = self.finder.pairs_with(points, pool, scope)
        else:
            pairs = self.finder.pairs_with(points, pool)
        return attach_all(pairs, self.numbers, np.full(points.shape[0], NOISE))


def finder_within(scope: Scope, points: Any, make_finder: MakeFinder) -> PairFinder:
    return make_finder(points) if scope.is_empty else WindowFinder(points, scope, make_finder)
