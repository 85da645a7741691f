"""The one plan of a grid: its charts, region and cells, and the points sorted into it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..._base.threads import ThreadPool
from ..._base.types import Floats, Rows
from ..._core.common import bounds as scans
from ..._core.common import sampling
from ..._core.grid import sorting
from ..._geometry.angles import Angles
from ..._geometry.ball import Ball
from ..._inputs.tables import Bounds, find_bounds
from . import tuning
from .charts import Atlas, chart_angles, draw_atlas
from .fixed_point import Shell, find_shell_for_whole_numbers, shape_cells
from .frame import Layout, Region, box_between, draw_sample, lay_out, propose_regions
from .points import Grid, build_grid


class Plan(NamedTuple):
    layout: Layout
    atlas: Atlas | None
    shell_for_any: Shell  # that of the layout may be for whole numbers only

    def places_of(self, points: Floats, pool: ThreadPool) -> Floats:
        return points if self.atlas is None else self.atlas.project(points, pool)

    def sort_new(self, points: Floats, pool: ThreadPool) -> tuple[Grid, Layout]:
        """Other points on the same keys, less some that are not within eps of the region; and how to measure them."""
        layout, places = self.layout, self.places_of(points, pool)
        if layout.shell != self.shell_for_any and not _shell_without_ties(points, layout, pool):
            layout = layout._replace(shell=self.shell_for_any)
        return build_grid(places, layout.wider, pool, points)[0], layout


Planned = tuple[Plan, Grid, Rows]  # and the strays, which are not within eps of the grid


def plan_grid(
    points: Floats, ball: Ball, rows_needed: float, pool: ThreadPool, bounds: Bounds | None = None
) -> Planned | None:
    """None if no grid can hold the points."""
    for places, region, atlas in _propose(points, ball, pool, bounds):
        if layout := _choose_layout(places, region, ball, rows_needed):
            grid, strays = build_grid(places, layout.frame, pool, points)
            if len(strays) == 0 or (grid.size and _are_apart(places.take(strays, axis=0), layout)):
                shell = (atlas is None and _shell_without_ties(points, layout, pool)) or layout.shell
                return Plan(layout._replace(shell=shell), atlas, layout.shell), grid, strays
    return None


def plan_angles(angles: Angles, ball: Ball, rows_needed: float, pool: ThreadPool) -> Planned | None:
    """The same on charts, without unit vectors in memory. There are no strays, and the plan takes no new points."""
    if len(angles.values) < tuning.LEAST_ROWS_AS_ANGLES or not (charted := chart_angles(angles, ball.eps, pool)):
        return None
    places, bounds, stretch = charted
    if not (layout := _choose_layout(places, _charted_region(bounds, stretch), ball, rows_needed)):
        return None
    grid, strays = build_grid(places, layout.frame, pool, angles.values)
    return Plan(layout, None, layout.shell), grid._replace(exact_in_degrees=angles.in_degrees), strays


def estimate_crowding(sample: Floats, n_rows: int, eps: float) -> float:
    """How many others a point shares its eps-wide cell with, on average. Hot spots count by their squares."""
    return 2 * sampling.count_shared_cells(sample, eps) * (n_rows - 1) / max(1, len(sample) * (len(sample) - 1))


def _propose(
    points: Floats, ball: Ball, pool: ThreadPool, bounds: Bounds | None
) -> Iterator[tuple[Floats, Region, Atlas | None]]:
    """What to try in turn: the places to sort the points by, their region, and the atlas that gave them."""
    if ball.on_sphere and len(points) >= tuning.LEAST_ROWS_TO_CHART and (atlas := draw_atlas(points, ball.eps, pool)):
        places = atlas.project(points, pool)
        yield places, _charted_region(find_bounds(places, pool), atlas.stretch), atlas
    for region in propose_regions(points, *(bounds or find_bounds(points, pool)), ball.eps):
        yield points, region, None


def _charted_region(bounds: Bounds, stretch: float) -> Region:
    """Strips run across the charts, so that each is short and lies in one."""
    return box_between(*bounds)._replace(stretch=stretch, slowest=1)


def _choose_layout(places: Floats, region: Region, ball: Ball, rows_needed: float) -> Layout | None:
    """The cells that suit the load; or, if their keys overflow, the finest that fit."""
    n_axes = len(region.lengths)
    choices, load = tuning.STRIPS_BY_LOAD[n_axes], rows_needed
    if load > choices[0][0]:
        load = min(load, 4 * estimate_crowding(draw_sample(places), len(places), ball.eps))
    best = next(k for k, (most_load, *_) in enumerate(choices) if load <= most_load)
    for _, n_strips, n_halvings in choices[best::-1]:
        if layout := lay_out(region, ball, shape_cells(n_strips, n_halvings, n_axes, ball.p, region.stretch)):
            return layout
    return None


def _shell_without_ties(points: Floats, layout: Layout, pool: ThreadPool) -> Shell | None:
    if not scans.are_whole(points, 0, min(len(points), tuning.ROWS_TRIED_FOR_WHOLE)):
        return None
    shell = find_shell_for_whole_numbers(layout.ball, layout.frame.scale)
    return shell if shell and all(pool.over(len(points), scans.are_whole, points)) else None


def _are_apart(strays: Floats, layout: Layout) -> bool:
    return sorting.find_keys(strays, layout.wider).min() == layout.frame.stray_key
