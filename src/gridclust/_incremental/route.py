"""What the incremental engine (src/_core/incremental) is told, and what it leaves to the batch routes."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._base.threads import ThreadPool
from .._base.types import MAX_ROWS, Array, Flags, Floats, Marks, Rows
from .._geometry.ball import Ball
from .._geometry.sphere import count_bands_of
from .._inputs.tables import find_bounds
from .._routes.choose import cluster_points, index_cores, mark_by
from .._routes.grid.fixed_point import CellShape
from .._routes.grid.frame import lay_out, propose_regions
from .._routes.grid.points import build_grid
from .._routes.grid.stencil import WIDE, clique_side
from .._stages.density import OPEN, Density, Tally
from .._stages.numbering import read_marks
from .stencil import cut_stencil

MOST_NEEDED = 2**29  # a bound and its shifts must fit 32 bits
MANY_POINTS = 20_000  # fewer fit the cache, so their order does not matter and a recount is cheap
WORTH_COUNTING = 200  # min_samples; below it, recounting all neighbours of a move is cheap


class BatchRoute:
    def __init__(self, ball: Ball, min_samples: int, by_counts: bool = False, append_only: bool = False) -> None:
        self.ball, self.by_counts, self.append_only = ball, by_counts, append_only
        self.n_jobs: Any = None
        self.n_bands = 0
        if by_counts:  # DG2CEP: cells of side eps, dense from 1.21 times min_samples, linked if they touch
            need, side = -(-121 * min_samples // 100), 1.0
            self.stencil = cut_stencil(2, math.inf, WIDE)
            self.n_bands = count_bands_of(ball)
        else:
            need, side = min_samples, min(WIDE / 2, clique_side(ball.dim, ball.p))
            self.stencil = cut_stencil(ball.dim, ball.p, side)
        self.need, self.side = min(need, MOST_NEEDED), side * ball.eps
        self.margin = 2 * math.isqrt(self.need)  # see NearThreshold
        # One change costs about as much as `refit_share` points of a refit; 0 says always to refit. Giving a move up
        # costs the bounds learnt, so appended rows, which would be given up on again and again, get more steps.
        if by_counts:
            self.refit_share = 4
        elif append_only:
            self.refit_share = 12
        else:
            self.refit_share = 8 * min(max(min_samples, 15), 500) if ball.is_round else 0
        self.least_steps, self.steps_a_point = 10**6, 400 if append_only else 30

    def mark(self, points: Floats) -> Marks:
        if len(points) == 0:
            return np.empty(0, np.uint32)
        with ThreadPool(self.n_jobs, len(points)) as pool:
            return cluster_points(points, self.ball, Density(self.need), pool)

    def plan_grid(self, slots: Array, points: Floats, has_run_out: bool) -> tuple[Array, Array | None]:
        """The slots in a good order for a new live grid and, if that pays, bounds on their numbers of neighbours.

        After a move that has run out of steps, the grid may not last long enough to repay them.
        """
        bounds = None
        with ThreadPool(self.n_jobs, len(points)) as pool:
            is_large = self.need >= WORTH_COUNTING or (
                len(points) > MANY_POINTS and not (self.append_only or has_run_out)
            )
            if is_large and self.need <= len(points) and not self.by_counts:
                bounds = np.empty(len(points), np.int32)
                counting = NearThreshold(self.need, rows=np.arange(len(points)), bounds=bounds, margin=self.margin)
                cluster_points(points, self.ball, counting, pool)
            sorts = len(points) > MANY_POINTS and self.ball.is_round
            order = self._order_by_place(points, pool) if sorts else None
        if order is None:
            return slots, bounds
        return slots.take(order), None if bounds is None else bounds.take(order)

    def _order_by_place(self, points: Floats, pool: ThreadPool) -> Rows | None:
        for region in propose_regions(points, *find_bounds(points, pool), self.ball.eps):
            if layout := lay_out(region, self.ball, CellShape(eps=1 / 4)):
                grid, strays = build_grid(points, layout.frame, pool)
                return np.concatenate([grid.rows[: grid.size], strays])
        return None

    def predict(self, cores: Floats, labels: Array, points: Floats) -> Array:
        """The lowest label among the core points near each point, or -1."""
        names, numbers = None, labels
        if labels.max(initial=0) >= MAX_ROWS:  # too high for a mark
            names, numbers = np.unique(labels, return_inverse=True)
        with ThreadPool(self.n_jobs, len(points)) as pool:
            indexes = index_cores(cores, numbers.astype(np.uint32), self.ball, pool)
            found = read_marks(mark_by(indexes, points, pool), pool, want_cores=False)[0]
        return found if names is None else np.append(names, -1)[found]


@dataclass(frozen=True)
class NearThreshold(Density):
    """A core test that only fills in `bounds`: the number of neighbours, clipped to a margin round min_samples.

    A point's count drifts like a random walk, so it needs a recount after some margin² changes nearby. With a margin
    of 2√min_samples, a change causes less than one recount among its min_samples neighbours.
    """

    rows: Array = field(kw_only=True)  # of the points in `bounds`
    bounds: Array = field(kw_only=True)
    margin: int = field(kw_only=True)

    def take(self, rows: Array) -> NearThreshold:
        return replace(self, rows=self.rows.take(rows))

    def find_cores(self, rows: Rows, count: Callable[[Tally], object], pool: ThreadPool) -> Flags:
        margin = self.margin
        states, deficits = np.empty(len(rows), np.uint8), np.zeros(len(rows), np.int64)
        count(Tally(states, self.min_samples, np.ones(len(rows), np.int64), deficits, margin))
        deficits = np.where(states == OPEN, deficits, np.where(states, -margin, margin))
        self.bounds.put(self.rows.take(rows), self.min_samples - deficits)
        return np.zeros(len(rows), np.uint8)  # so nothing is linked
