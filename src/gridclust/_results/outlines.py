"""outlines: a polygon for each cluster. src/_core/outlines draws them on a plane."""

from __future__ import annotations

import math
from functools import singledispatch
from typing import Any

import numpy as np

from .._base.extras import require
from .._base.threads import SERIAL
from .._base.types import Array, Floats, Keys
from .._core.outlines import drawing
from .._dbscan.estimator import DBSCAN
from .._geometry.base import Geometry
from .._geometry.box import PeriodicBox
from .._geometry.metrics import PLANE
from .._geometry.sphere import EARTH_RADIUS, Sphere
from .._inputs.names import find_candidates, match_columns
from .._inputs.parameters import is_number
from .._routes.choose import cluster_points
from .._stages.density import Density
from .labelled import Labelled, flatten_rows, read_labelled
from .periodic import cut_at_faces, find_seams
from .projection import local_axes, rings_to_degrees, wrap_polygon
from .summary import Statistics, measure_clusters

CONCAVITY = 0.7  # as in the kernel
LEAST_PIXEL = 0.001 / EARTH_RADIUS  # a millimetre, so that a cluster on one spot has an area
WIDEST = math.radians(100)  # from the centre of a projection
LEAST_PIXEL_SHARE = 2.0**-40  # of a coordinate on the plane
BEND_A_PIXEL = 1 / 64  # that a side may have on its way to degrees; members are four times as far inside
STEP_GROWTH = 1.25  # in the search for the longest step that connects a cluster
LARGEST = 1e150  # coordinate: Shapely multiplies two


def outlines(
    X: Any, labels: Any, metric: Any = "euclidean", *, boxsize: Any = None, concavity: float = CONCAVITY
) -> Array:
    """Draw a polygon round each cluster.

    Each is valid and covers all its members. By default it has holes where its members leave them, and no part of it
    is further from a member than 1/50 of the cluster's width or the longest step needed to connect the members,
    whichever is more.

    Parameters
    ----------
    X : array-like or table of shape (n_samples, 2) or (n_samples, 3)
        The rows that were clustered. On the plane the columns become x and y, unless their names say the reverse.
        A third column is left out, so a cluster in space gets its footprint.
    labels : array-like of shape (n_samples,)
        The cluster of each row, or -1 for noise.
    metric : str or callable, default="euclidean"
        That of the fit. On the sphere x is the longitude and y the latitude, both in degrees, and an outline that
        crosses the antimeridian is cut there.
    boxsize : float or sequence of float, default=None
        That of the fit. Outlines are then of the coordinates within the box, and one that crosses a face is cut there.
    concavity : float, default=0.7
        From 0, the convex hull, to 1, the tightest outline.

    Returns
    -------
    shapes : ndarray of shape (n_clusters,)
        A Shapely ``Polygon`` or ``MultiPolygon`` for each cluster, in the order of :func:`summarize`'s rows.

    Examples
    --------
    >>> import gridclust
    >>> (square,) = gridclust.outlines([[0, 0], [0, 1], [1, 0], [1, 1], [9, 9]], [0, 0, 0, 0, -1])
    >>> round(square.area)
    1
    """
    check_concavity(concavity)
    rows = read_labelled(X, labels, metric, boxsize)
    # Outlines need no other metric, and those take long to measure.
    if not rows.geometry.measures_straight_lines and rows.periods is None:
        rows = rows._replace(geometry=PLANE)
    return draw_outlines(rows, measure_clusters(rows), concavity)


def check_concavity(concavity: Any) -> None:
    if not (is_number(concavity) and 0 <= concavity <= 1):
        raise ValueError(f"concavity must be from 0 to 1. Got {concavity!r}.")


def draw_outlines(rows: Labelled, stats: Statistics, concavity: float) -> Array:
    """An outline for each cluster that has members."""
    shapely = require("shapely", "geo")
    if (n_columns := rows.table.shape[1]) not in (2, 3):
        raise ValueError(f"Outlines need 2 or 3 columns; got {n_columns}. Pass the two to draw, such as x and y.")
    if n_columns == 3:
        periods = (0, 0) if rows.periods is None else (rows.periods[0], rows.periods[1])
        names = rows.names[:2] if rows.names else None
        rows = flatten_rows(rows, rows.table[:, 0], rows.table[:, 1], periods)._replace(names=names)
        stats = measure_clusters(rows)
    if not stats.sizes.any():
        return np.empty(0, object)
    return _draw(rows.geometry, shapely, rows, stats, concavity)


@singledispatch
def _draw(geometry: Geometry, shapely: Any, rows: Labelled, stats: Statistics, concavity: float) -> Array:
    """On the plane, unless the geometry has a way of its own below."""
    return _on_plane(shapely, rows, stats, concavity)


@_draw.register
def _draw_on_sphere(geometry: Sphere, shapely: Any, rows: Labelled, stats: Statistics, concavity: float) -> Array:
    # A cluster too wide for one projection is taken for noise at first, and drawn on its own afterwards.
    is_wide = stats.radii > WIDEST * geometry.radius
    cluster_of, sizes = rows.cluster_of, np.where(is_wide, 0, stats.sizes)
    if is_wide.any():
        cluster_of = np.where(is_wide[cluster_of.clip(0)] & (cluster_of >= 0), -1, cluster_of)
    axes = local_axes(geometry.to_radians(stats.centres))
    shapes = np.empty(len(sizes), object)
    if sizes.any():
        shapes[sizes > 0] = _on_sphere(shapely, rows.points, cluster_of, sizes, axes, 0, concavity)
    if is_wide.any():
        members = np.flatnonzero(cluster_of != rows.cluster_of)
        members = members[np.argsort(rows.cluster_of[members], kind="stable")]
        for cluster, own in zip(
            np.flatnonzero(is_wide), np.split(members, stats.sizes[is_wide].cumsum()), strict=False
        ):
            shapes[cluster] = _by_hemispheres(shapely, rows.points.take(own, axis=0), concavity)
    return shapes[stats.sizes > 0]


@_draw.register
def _draw_in_box(geometry: PeriodicBox, shapely: Any, rows: Labelled, stats: Statistics, concavity: float) -> Array:
    """Each cluster is outlined in one piece, which is then cut at the faces that it crosses."""
    periods, seams, has_members = geometry.periods(2), find_seams(rows), stats.sizes > 0
    spans = np.where(np.isfinite(seams.tops), periods - seams.widths, stats.highs - stats.lows)
    # A cluster wider than half the box may hold together only round it, so its step is found in the box.
    is_wide = ((spans > periods / 2) & (periods > 0)).any(axis=1)
    members = np.flatnonzero(np.append(is_wide, False)[rows.cluster_of.clip(-1)])
    members = members[np.argsort(rows.cluster_of[members], kind="stable")]
    wide = dict(zip(np.flatnonzero(is_wide), np.split(members, stats.sizes[is_wide].cumsum()), strict=False))
    steps = {cluster: _find_step(rows.table[own], periods, spans[cluster].max()) for cluster, own in wide.items()}
    for cluster, step in steps.items():  # one that goes right round the box needs no other seam than the faces
        seams.tops[cluster, seams.widths[cluster] <= STEP_GROWTH * step] = np.inf

    flat, crosses = seams.unwrap(rows), np.isfinite(seams.tops)
    shapes: Array = np.full(len(spans), None)
    # The pixels must suit the coordinates on both sides of a face.
    stats = stats._replace(lows=np.where(crosses, 0, stats.lows), highs=np.where(crosses, periods, stats.highs))
    if (is_narrow := has_members & ~is_wide).any():
        cluster_of = flat.cluster_of.copy()
        cluster_of[members] = -1
        narrow = flat._replace(cluster_of=cluster_of), stats._replace(sizes=stats.sizes * is_narrow)
        shapes[is_narrow] = _on_plane(shapely, *narrow, concavity)
    for cluster, own in wide.items():
        alone = flat._replace(points=flat.points[own], cluster_of=np.zeros(len(own), np.int64))
        figures = stats._replace(**{name: getattr(stats, name)[[cluster]] for name in ("sizes", "lows", "highs")})
        shapes[cluster] = _on_plane(shapely, alone, figures, concavity, steps[cluster])[0]
    for axis, column in enumerate([1, 0] if _has_y_first(rows.names) else [0, 1]):
        if crosses[:, column].any():
            shapes[crosses[:, column]] = cut_at_faces(shapely, shapes[crosses[:, column]], axis, periods[column])
    return shapes[has_members]


def _find_step(points: Floats, periods: Floats, width: float) -> float:
    """From below, the longest step needed to connect points in a periodic box, or a fiftieth of their width."""
    step = width / 50
    while cluster_points(points, PLANE.ball(STEP_GROWTH * step, 2).with_periods(periods), Density(1), SERIAL).any():
        step *= STEP_GROWTH
    return step


def _on_plane(shapely: Any, rows: Labelled, stats: Statistics, concavity: float, step: float = 0) -> Array:
    """`step` is as in `_on_sphere`."""
    magnitudes = np.maximum(stats.highs, -stats.lows).max(axis=1)[stats.sizes > 0]
    if magnitudes.max() > LARGEST:
        raise ValueError(f"Outlines take coordinates up to {LARGEST:g}; a cluster has {magnitudes.max():g}.")
    # A pixel spans enough floats that rounding its corners changes nothing.
    least_pixels = np.where(magnitudes > 0, magnitudes.clip(1e-80), 1) * LEAST_PIXEL_SHARE
    points = rows.points[:, ::-1].copy() if _has_y_first(rows.names) else rows.points
    vertices, rings, _ = _trace(points, rows.cluster_of, stats.sizes, None, least_pixels, step, concavity)
    shapes = _assemble(shapely, vertices, np.arange(len(rings)).repeat(rings["size"]), rings)
    return shapely.convex_hull(shapes) if concavity == 0 else shapes


def _has_y_first(names: list[str] | None) -> bool:
    if names is None:
        return False
    return match_columns(names, ["x", "y"]) == [1, 0] or find_candidates(tuple(names)) == ((names[0],), (names[1],))


def _on_sphere(
    shapely: Any, vectors: Floats, cluster_of: Keys, sizes: Keys, axes: Floats, step: float, concavity: float
) -> Array:
    """Each cluster is outlined in its own stereographic projection, and its rings are carried back to degrees.

    `step` is the longest step that connects a cluster, or 0 to find each cluster's own.
    """
    least_pixels = np.full(np.count_nonzero(sizes), LEAST_PIXEL)
    vertices, rings, pixels = _trace(vectors, cluster_of, sizes, axes, least_pixels, step, concavity)
    owners = rings["cluster"]
    tolerances = pixels[owners] * BEND_A_PIXEL
    degrees, ring_of = rings_to_degrees(vertices, rings["size"], axes[sizes > 0][owners], tolerances)
    shapes = _assemble(shapely, degrees, ring_of, rings)

    # A ring that jumps from 180 to -180 crosses the antimeridian. Only one over 90 degrees away can hold both poles.
    jumps = (np.abs(np.diff(degrees[:, 0])) > 180) & (ring_of[1:] == ring_of[:-1])
    is_far = np.einsum("ij,ij->i", vertices, vertices) > 4  # the projection puts 90 degrees at 2
    must_wrap = np.zeros(len(shapes), bool)
    must_wrap[owners[ring_of[1:][jumps]]] = must_wrap[owners.repeat(rings["size"])[is_far]] = True
    if concavity == 0:
        shapes[~must_wrap] = shapely.convex_hull(shapes[~must_wrap])
    starts = ring_of.searchsorted(np.arange(len(rings) + 1))
    for cluster in np.flatnonzero(must_wrap | ~shapely.is_valid(shapes)):  # bent sides may also cross a vertex
        own = np.arange(*owners.searchsorted([cluster, cluster + 1]))
        own = own[np.argsort(rings["is_hole"][own], kind="stable")]
        parts = [
            wrap_polygon(shapely, [degrees[starts[k] : starts[k + 1]] for k in own[rings["polygon"][own] == polygon]])
            for polygon in np.unique(rings["polygon"][own])
        ]
        shapes[cluster] = shapely.orient_polygons(shapely.union_all(parts))
    return shapely.orient_polygons(shapes) if concavity == 0 else shapes


def _by_hemispheres(shapely: Any, vectors: Floats, concavity: float) -> Any:
    """The outline of a cluster too wide for one projection, from its overlapping northern and southern parts."""
    # A part may need longer steps than the whole does, so find the whole's, from below.
    step = math.pi / 2 / 50  # the cluster is over a quarter turn wide
    while DBSCAN(2 * math.sin(min(STEP_GROWTH * step, math.pi) / 2) + 1e-9, min_samples=1).fit_predict(vectors).any():
        step *= STEP_GROWTH
    parts = [vectors[pole * vectors[:, 2] >= math.cos(WIDEST)] for pole in (1, -1)]
    sizes = np.array([len(part) for part in parts], np.int64)
    axes = local_axes(np.radians([[90, 0], [-90, 0]]))
    halves = _on_sphere(
        shapely, np.vstack(parts), np.arange(2, dtype=np.int64).repeat(sizes), sizes, axes, step, concavity
    )
    return shapely.orient_polygons(shapely.union_all(halves))


def _trace(
    points: Floats,
    cluster_of: Keys,
    sizes: Keys,
    axes: Floats | None,
    least_pixels: Floats,
    step: float,
    concavity: float,
) -> tuple[Floats, Array, Floats]:
    """The vertices, a record for each ring, and each pixel size. Clusters with no members get no number."""
    stops = sizes.cumsum()
    in_order, pixels = np.empty((stops[-1], 2)), np.empty(len(least_pixels))
    drawing.sort_by_cluster(points, cluster_of, axes, stops - sizes, in_order)
    starts = np.append(0, stops[sizes > 0])
    vertices, rings = drawing.trace_outlines(in_order, starts, least_pixels, step, axes is not None, concavity, pixels)
    return vertices, rings.view([(name, np.int64) for name in ("cluster", "polygon", "is_hole", "size")])[:, 0], pixels


def _assemble(shapely: Any, vertices: Floats, ring_of: Keys, rings: Array) -> Array:
    order = np.lexsort([rings["is_hole"], rings["polygon"]])
    polygons = shapely.polygons(shapely.linearrings(vertices, indices=ring_of)[order], indices=rings["polygon"][order])
    owners = rings["cluster"][order][rings["is_hole"][order] == 0]
    n_parts = np.bincount(owners)
    shapes = polygons[n_parts.cumsum() - 1]
    if (several := n_parts[owners] > 1).any():
        shapely.multipolygons(polygons[several], indices=owners[several], out=shapes)
    return shapes
