"""Points that stand on the grid more than once: beyond a periodic face, or on the chart next to their own.

The further copies are *images*. Each point has all its neighbours round it, as points or as images, and each once. An
image does not, so it takes the state of its point, and the two are put in one cluster.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.memory import empty_on_large_pages
from ..._base.threads import ThreadPool
from ..._base.types import MAX_ROWS, Floats, Rows
from ..._core.grid.selecting import find_flagged


class Images(NamedTuple):
    """They are further rows, after the given ones."""

    n_given: int
    sources: Rows  # the given row that each row is, or is an image of

    @classmethod
    def of(cls, n_given: int, rows: Rows) -> Images | None:
        """An image for each of these rows. None if that makes too many."""
        if n_given + len(rows) > MAX_ROWS:
            return None
        sources = np.arange(n_given + len(rows), dtype=np.uint32)
        sources[n_given:] = rows
        return cls(n_given, sources)

    def extend(self, points: Floats, pool: ThreadPool) -> Floats:
        """A copy of the given points, followed by those of the images."""
        extended = empty_on_large_pages(len(self.sources) * points.shape[1], np.float64).reshape(len(self.sources), -1)
        pool.over(self.n_given, lambda start, stop: np.copyto(extended[start:stop], points[start:stop]))
        extended[self.n_given :] = points.take(self.sources[self.n_given :], axis=0)
        return extended

    def pair_up(self, rows: Rows, pool: ThreadPool) -> Rows:
        """The places (image, its point) among points in the order of `rows`, which hold both or neither."""
        is_paired, place_of = np.zeros(len(self.sources), np.uint8), empty_on_large_pages(len(self.sources), np.uint32)
        is_paired[self.n_given :] = is_paired[self.sources[self.n_given :]] = True
        places = np.concatenate(pool.over(len(rows), find_flagged, rows, is_paired))
        rows = rows.take(places)
        place_of.put(rows, places)
        is_image = rows >= self.n_given
        return np.column_stack([places[is_image], place_of.take(self.sources.take(rows[is_image]))])
