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
from ..._stages.scope import NO_SCOPE, Scope
from ..widening import Widening
from . import tuning
from .charts import Atlas, chart_angles, draw_atlas, draw_one_chart
from .episodes import lay_end_to_end
from .fixed_point import Shell, find_shell_for_whole_numbers, shape_cells
from .frame import Layout, Region, box_between, draw_sample, lay_out, propose_regions
from .images import Images
from .points import Grid, build_grid


class Plan(NamedTuple):
    layout: Layout
    atlas: Atlas | None
    shell_for_any: Shell  # that of the layout may be for whole numbers only
    timing: Widening | None = None  # which adds the times to the places
    images: Images | None = None

    def places_of(self, points: Floats, pool: ThreadPool, scope: Scope = NO_SCOPE) -> Floats:
        places = points if self.atlas is None else self.atlas.project(points, pool)
        return places if self.timing is None else self.timing.apply(places, Scope(scope.times), pool)

    def sort_new(self, points: Floats, pool: ThreadPool, scope: Scope = NO_SCOPE) -> tuple[Grid, Layout]:
        """Other points on the same keys, less some that are not within eps of the region; and how to measure them."""
        layout, places = self.layout, self.places_of(points, pool, scope)
        if layout.shell != self.shell_for_any and not _shell_without_ties(points, layout, pool):
            layout = layout._replace(shell=self.shell_for_any)
        return build_grid(places, layout.wider, pool, points, scope.groups)[0], layout


class Proposal(NamedTuple):
    places: Floats  # to sort the points by
    region: Region
    atlas: Atlas | None = None  # that gave the places


Planned = tuple[Plan, Grid, Rows]  # and the strays, which are not within eps of the grid


def plan_grid(
    points: Floats,
    ball: Ball,
    rows_needed: float,
    pool: ThreadPool,
    bounds: Bounds | None = None,
    scope: Scope = NO_SCOPE,
    takes_new_points: bool = False,
) -> Planned | None:
    """None if no grid can hold the points. Those of a periodic ball include their images, and have no strays."""
    timing = _timing_of(ball, scope)
    wide_ball = timing.ball if timing else ball
    for places, region, atlas in _propose(points, ball, pool, bounds, timing, scope):
        if not region.is_whole and ball.periods is not None:
            continue
        if found := _sort(places, points, region, wide_ball, rows_needed, scope, pool, not takes_new_points):
            layout, grid, strays = found
            if len(strays) == 0 or (grid.size and _are_apart(places.take(strays, axis=0), layout)):
                shell = (atlas is None and _shell_without_ties(points, layout, pool)) or layout.shell
                return Plan(layout._replace(shell=shell), atlas, layout.shell, timing), grid, strays
    return None


def plan_angles(
    angles: Angles, ball: Ball, rows_needed: float, pool: ThreadPool, scope: Scope = NO_SCOPE
) -> Planned | None:
    """The same on charts, without unit vectors in memory. There are no strays, and the plan takes no new points."""
    if len(angles.values) < tuning.LEAST_ROWS_AS_ANGLES or not (charted := chart_angles(angles, ball.eps, pool)):
        return None
    places, bounds, stretch, exact, images = charted
    del charted
    if images is not None:
        scope = scope.take(images.sources)
    if timing := _timing_of(ball, scope):
        if not (timed := _add_times(places, bounds, timing, scope, pool)):
            return None
        (places, bounds), ball = timed, timing.ball
    region = _on_charts(box_between(*bounds), stretch)
    if not (found := _sort(places, exact, region, ball, rows_needed, scope, pool, may_move_times=True)):
        return None
    layout, grid, strays = found
    return Plan(layout, None, layout.shell, None, images), grid._replace(exact_in_degrees=angles.in_degrees), strays


def estimate_crowding(sample: Floats, n_rows: int, eps: float) -> float:
    """How many others a point shares its eps-wide cell with, on average. Hot spots count by their squares."""
    return 2 * sampling.count_shared_cells(sample, eps) * (n_rows - 1) / max(1, len(sample) * (len(sample) - 1))


def _propose(
    points: Floats, ball: Ball, pool: ThreadPool, bounds: Bounds | None, timing: Widening | None, scope: Scope
) -> Iterator[Proposal]:
    """What to try in turn."""
    if ball.on_sphere and (atlas := _chart(points, ball.eps, pool, timing is not None)):
        places = atlas.project(points, pool)
        charted = find_bounds(places, pool)
        if timing is None:
            yield Proposal(places, _on_charts(box_between(*charted), atlas.stretch), atlas)
        elif timed := _add_times(places, charted, timing, scope, pool):
            for region in propose_regions(timed[0], *timed[1], ball.eps):
                yield Proposal(timed[0], _on_charts(region, atlas.stretch), atlas)
    bounds = bounds or find_bounds(points, pool)
    if timing is not None:
        if ball.on_sphere or not (timed := _add_times(points, bounds, timing, scope, pool)):
            return
        points, bounds = timed
    for region in propose_regions(points, *bounds, ball.eps):
        yield Proposal(points, region)


def _chart(vectors: Floats, chord: float, pool: ThreadPool, is_timed: bool) -> Atlas | None:
    tries_box = len(vectors) >= tuning.LEAST_ROWS_TO_CHART_A_BOX
    if tries_box and (atlas := draw_one_chart(find_bounds(vectors, pool), chord)):
        return atlas
    least_rows = tuning.LEAST_TIMED_ROWS_TO_CHART if is_timed else tuning.LEAST_ROWS_TO_CHART
    return draw_atlas(vectors, chord, pool) if len(vectors) >= least_rows else None


def _timing_of(ball: Ball, scope: Scope) -> Widening | None:
    return None if scope.times is None else Widening.of(ball, scope._replace(groups=None))


def _add_times(
    places: Floats, bounds: Bounds, timing: Widening, scope: Scope, pool: ThreadPool
) -> tuple[Floats, Bounds] | None:
    """The places and their bounds with a column of times, or None if their limit is too extreme for an axis."""
    assert scope.times is not None
    if not timing.has_times_like_eps:
        return None
    (first,), (last,) = find_bounds(scope.times[:, None], pool)
    low, high = [*bounds[0], first * timing.time_factor], [*bounds[1], last * timing.time_factor]
    return timing.apply(places, Scope(scope.times), pool), (low, high)


def _on_charts(region: Region, stretch: float) -> Region:
    """Strips run across the charts, so that each is short and lies in one."""
    return region._replace(stretch=stretch, slowest=1)


def _sort(
    places: Floats,
    exact: Floats,
    region: Region,
    ball: Ball,
    rows_needed: float,
    scope: Scope,
    pool: ThreadPool,
    may_move_times: bool,
) -> tuple[Layout, Grid, Rows] | None:
    """The layout, the grid and the strays, or None if the keys overflow."""
    if layout := _choose_layout(places, region, ball, rows_needed, scope):
        return layout, *build_grid(places, layout.frame, pool, exact, scope.groups)
    if not (may_move_times and region.is_whole and ball.limits and scope.groups is not None):
        return None
    times = places[:, -1].copy()
    if (moved := lay_end_to_end(times, ball.limits[0], scope.groups, scope.n_groups, pool)) is None:
        return None
    region = region._replace(origin=[*region.origin[:2], 0.0], lengths=[*region.lengths[:2], float(moved.max())])
    places[:, -1] = moved
    if layout := _choose_layout(places, region, ball, rows_needed, NO_SCOPE):
        grid, strays = build_grid(places, layout.frame, pool, exact)
    places[:, -1] = times  # for the float64 test
    return layout and (layout, grid._replace(groups=scope.groups), strays)


def _choose_layout(places: Floats, region: Region, ball: Ball, rows_needed: float, scope: Scope) -> Layout | None:
    """The cells that suit the load; or, if their keys overflow, the finest that fit."""
    n_axes, n_groups = len(region.lengths), 0 if scope.groups is None else scope.n_groups
    choices, load = tuning.STRIPS_BY_LOAD[n_axes], rows_needed
    if load > choices[0][0]:
        load = min(load, 4 * estimate_crowding(draw_sample(places), len(places), ball.eps))
    best = next(k for k, (most_load, *_) in enumerate(choices) if load <= most_load)
    for _, n_strips, n_halvings in choices[best::-1]:
        cell_shape = shape_cells(n_strips, n_halvings, n_axes - len(ball.limits), ball.p, region.stretch)
        if layout := lay_out(region, ball, cell_shape, n_groups):
            return layout
    return None


def _shell_without_ties(points: Floats, layout: Layout, pool: ThreadPool) -> Shell | None:
    ball = layout.ball
    if not scans.are_whole(points, 0, min(len(points), tuning.ROWS_TRIED_FOR_WHOLE)):
        return None
    if ball.limits or (ball.periods is not None and (ball.periods % 1).any()):
        return None
    shell = find_shell_for_whole_numbers(ball, layout.frame.scale)
    return shell if shell and all(pool.over(len(points), scans.are_whole, points)) else None


def _are_apart(strays: Floats, layout: Layout) -> bool:
    return sorting.find_keys(strays, layout.wider).min() == layout.frame.stray_key
