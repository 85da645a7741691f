"""From rings in a stereographic projection of the unit sphere to polygons in longitude and latitude."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.types import Floats, Keys


def local_axes(centres: Floats) -> Floats:
    """East, north and up, as unit vectors, at each latitude and longitude in radians."""
    (sin_lat, sin_lon), (cos_lat, cos_lon) = np.sin(centres).T, np.cos(centres).T
    east = -sin_lon, cos_lon, np.zeros(len(centres))
    north = -sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat
    up = cos_lat * cos_lon, cos_lat * sin_lon, sin_lat
    return np.ascontiguousarray(np.array([east, north, up]).transpose(2, 0, 1))


def rings_to_degrees(vertices: Floats, sizes: Keys, axes: Floats, tolerances: Floats) -> tuple[Floats, Keys]:
    """The longitude and latitude of each vertex, and its ring. Sizes, axes and tolerances are by ring.

    A straight side in degrees is bent in the projection. Each side is halved until its middle is within the tolerance.
    """
    ring_of = np.arange(len(sizes)).repeat(sizes)
    angles = _unproject(vertices, axes[ring_of])
    sides = np.flatnonzero(ring_of[1:] == ring_of[:-1])  # each by its first vertex
    while True:
        first, last = angles[sides], angles[sides + 1]
        changes = last - first
        changes[:, 0] -= 2 * np.pi * np.rint(changes[:, 0] / (2 * np.pi))
        # Both kinds of side bend little: most are too short to need a closer look.
        lengths = np.abs(vertices[sides + 1] - vertices[sides]).sum(axis=1)
        allowed = tolerances[ring_of[sides]]
        doubtful = lengths * (np.abs(changes[:, 0]) + np.abs(changes[:, 1])) > allowed
        sides, allowed, halfway = sides[doubtful], allowed[doubtful], first[doubtful] + changes[doubtful] / 2
        middles, own_axes = (vertices[sides] + vertices[sides + 1]) / 2, axes[ring_of[sides]]
        bent = np.linalg.norm(_project(halfway, own_axes) - middles, axis=1) > allowed
        if not bent.any():
            return np.degrees(angles), ring_of
        sides, middles = sides[bent], middles[bent]
        vertices = np.insert(vertices, sides + 1, middles, axis=0)
        angles = np.insert(angles, sides + 1, _unproject(middles, own_axes[bent]), axis=0)
        ring_of = np.insert(ring_of, sides + 1, ring_of[sides])
        sides = ((sides + np.arange(len(sides)))[:, None] + [0, 1]).ravel()


def _project(angles: Floats, axes: Floats) -> Floats:
    longitudes, latitudes = angles.T
    across = np.cos(latitudes)
    vectors = np.column_stack([across * np.cos(longitudes), across * np.sin(longitudes), np.sin(latitudes)])
    along = np.einsum("nij,nj->ni", axes, vectors)
    return 2 * along[:, :2] / (1 + along[:, 2:])


def _unproject(vertices: Floats, axes: Floats) -> Floats:
    along = np.column_stack([vertices, 1 - np.einsum("ij,ij->i", vertices, vertices) / 4])  # a multiple of the vector
    x, y, z = np.einsum("nij,ni->jn", axes, along)
    return np.column_stack([np.arctan2(y, x), np.arctan2(z, np.sqrt(x * x + y * y))])


def wrap_polygon(shapely: Any, rings: list[Floats]) -> Any:
    """A valid geometry within ±180 and ±90, from a counterclockwise shell and clockwise holes in degrees."""
    holes = shapely.union_all([_inside(shapely, ring[::-1]) for ring in rings[1:]])
    return _inside(shapely, rings[0]) - holes


def _inside(shapely: Any, ring: Floats) -> Any:
    """The part of the world on the left of a closed ring."""
    world = shapely.box(-180, -90, 180, 90)
    # With whole turns added, the longitudes never jump. Copies of that path, a turn apart, then cover the world.
    turns = np.append(0, -np.rint(np.diff(ring[:, 0]) / 360).cumsum())
    winding = int(turns[-1])  # 1 round the north pole, -1 round the south pole
    shifts = range(-int(turns.max()) - abs(winding), -int(turns.min()) + abs(winding) + 1)
    copies = [np.column_stack([ring[:, 0] + 360 * (turns + shift), ring[:, 1]]) for shift in shifts]
    if winding:
        path = np.vstack(copies[::winding])
        copies = [np.vstack([path, [path[-1, 0], 90 * winding], [path[0, 0], 90 * winding]])]
    polygons = shapely.polygons(copies)
    pieces = shapely.get_parts(shapely.make_valid(polygons, method="structure", keep_collapsed=False) & world)
    inside = shapely.union_all(pieces[shapely.area(pieces) > 0])
    if winding == 0 and not shapely.is_ccw(polygons[0].exterior):  # it has both poles on its left
        return world - inside
    return inside
