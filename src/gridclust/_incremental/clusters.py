"""Driving the incremental engine (src/_core/live.pyx): its stencil, its grid, and when to refit instead."""

from __future__ import annotations

import itertools
import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._ball import Ball
from .._clusters import read_marks
from .._core.live import Engine
from .._density import Density
from .._grid import planning
from .._grid.cells import build_grid
from .._grid.frame import lay_out, propose_regions
from .._grid.stencil import build_pattern, clique_side
from .._inputs.tables import find_bounds
from .._routes import cluster_points, index_cores, mark_by
from .._sphere import count_bands
from .._threads import Crew
from .._types import NOISE, Array, Floats, Keys

NO_LIMIT = 2**62
NO_SLOTS = np.empty(0, np.int32)
MOST_NEEDED = 2**29


class Reaches(NamedTuple):
    """A stencil cut along the blocks of the live grid, for each place in a block."""

    block_bits: tuple[int, int, int]
    table: Keys  # the step to a block, and a bit for each of its cells
    starts: Array


@lru_cache(maxsize=32)
def cut_stencil(dim: int, p: float, side: float) -> Reaches:
    bits = (3, 3, 0) if dim == 2 else (2, 2, 2)
    rows = build_pattern(dim, p, side).outer.tolist()
    offsets = np.array([[step, *first[1:], 0][:3] for first, last in rows for step in range(first[0], last[0])])
    table: list[list[int]] = []
    starts = [0]
    for z, y, x in itertools.product(*[range(1 << n) for n in reversed(bits)]):
        cells = offsets + np.array([x, y, z])
        places = (cells & [(1 << n) - 1 for n in bits]) @ [1, 1 << bits[0], 1 << (bits[0] + bits[1])]
        masks = {(0, 0, 0): 0}  # our own block first: counts often stop there
        for step, place in zip((cells >> bits).tolist(), places.tolist(), strict=True):
            masks[tuple(step)] = masks.get(tuple(step), 0) | 1 << place
        table += [[*step, mask - (mask >> 63 << 64)] for step, mask in masks.items()]
        starts.append(len(table))
    return Reaches(bits, np.array(table, np.int64), np.array(starts, np.int32))


class LiveClusters:
    """Clusters of points by slot, kept up as they come, move and go."""

    def __init__(self, ball: Ball, min_samples: int, by_counts: bool = False, only_grows: bool = False) -> None:
        self.ball, self.min_samples, self.by_counts, self.only_grows = ball, min_samples, by_counts, only_grows
        # A change costs about `refit_share` points of a refit. Giving up costs the bounds learnt, so rows that only
        # grow, and would be given up on again and again, get more steps.
        self.refit_share = 4 if by_counts else 12 if only_grows else 8 * min(max(min_samples, 15), 500)
        self.steps_a_point = 400 if only_grows else 30
        n_bands = 0
        if by_counts:  # DG2CEP: cells of side eps, dense from 1.21 times min_samples, linked if they touch
            need, side, reaches = -(-121 * min_samples // 100), 1.0, cut_stencil(2, math.inf, planning.WIDE)
            n_bands = count_bands(2 * math.asin(min(ball.eps / 2, 1))) if ball.on_sphere else 0
        else:
            need, side = min_samples, min(planning.WIDE / 2, clique_side(ball.dim, ball.p))
            reaches = cut_stencil(ball.dim, ball.p, side)
        self.engine = Engine(ball, min(need, MOST_NEEDED), side * ball.eps, reaches, by_counts, n_bands, only_grows)

    def apply(self, slots: Array, sources: Array, points: Floats, n_jobs: Any) -> None:
        """Move each slot to its source row of `points`, or take it out: step by step, or by a refit if that is faster.

        The budget stops the rare small batch that costs more than a refit.
        """
        engine = self.engine
        is_small = len(slots) <= 32 + engine.n_live // self.refit_share
        if is_small and (self.by_counts or self.ball.is_round):
            self.need_grid(n_jobs)
        else:
            engine.drop_grid()
        budget = NO_LIMIT if self.by_counts else 10**6 + self.steps_a_point * engine.n_live
        if not engine.move(slots, sources, points, budget):
            self.refit(n_jobs)

    def refit(self, n_jobs: Any) -> None:
        self.engine.drop_grid()
        slots, points = self.engine.list_live()
        if self.by_counts:
            self.engine.regroup(slots, np.full(len(slots), NOISE))
            self.engine.build_grid(slots)
            self.engine.move(NO_SLOTS, NO_SLOTS, points, NO_LIMIT, recount=True)
        elif len(slots):
            with Crew(n_jobs, len(slots)) as crew:
                self.engine.regroup(slots, cluster_points(points, self.ball, Density.of(self.min_samples, None), crew))

    def predict(self, points: Floats, n_jobs: Any) -> Array:
        """The lowest id near each point; where rows only grow, the lowest number."""
        if self.by_counts or self.only_grows or (self.ball.is_round and len(points) <= 64 + self.engine.n_live // 16):
            self.need_grid(n_jobs)
            return self.engine.predict(points)
        slots, places = self.engine.list_live()  # so many points repay an index of the batch route
        ids, is_core, _ = self.engine.read(slots)
        cores = np.flatnonzero(is_core)
        names, numbers = np.unique(ids[cores], return_inverse=True)
        with Crew(n_jobs, len(points)) as crew:
            indexes = index_cores(places.take(cores, axis=0), numbers.astype(np.uint32), self.ball, crew)
            return np.append(names, -1)[read_marks(mark_by(indexes, points, crew), crew, want_cores=False)[0]]

    def need_grid(self, n_jobs: Any) -> None:
        if self.engine.needs_grid:
            self.engine.drop_grid()
            slots, points = self.engine.list_live()
            self.engine.build_grid(slots[self._order_by_place(points, n_jobs)] if len(slots) > 20_000 else slots)

    def _order_by_place(self, points: Floats, n_jobs: Any) -> Array | slice:
        with Crew(n_jobs, len(points)) as crew:
            for region in propose_regions(planning.draw_sample(points), *find_bounds(points, crew), self.ball):
                if self.ball.is_round and (layout := lay_out(region, self.ball, 4.0)):
                    grid = build_grid(points, layout.frame, crew, with_boxes=False)
                    return np.concatenate([grid.rows, grid.strays])
        return slice(None)
