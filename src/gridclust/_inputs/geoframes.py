"""Points of GeoPandas, read by their CRS, or of Shapely alone. Whoever has such points has imported their library."""

from __future__ import annotations

import sys
from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Floats
from .columns import is_missing
from .frames import SEQUENCES
from .names import RADIANS, names_tell

WGS_84 = 4326
NO_GEOMETRY, POINT = -1, 0  # Shapely's type ids


class Shapes(NamedTuple):
    """A column of Shapely geometries, with None for a gap."""

    values: Array
    crs: Any = None
    is_bare: bool = False  # not held by GeoPandas

    @property
    def has_z(self) -> Array:
        return sys.modules["shapely"].has_z(self.values)


def is_shape(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("shapely"), "Geometry", ()))


def find_points(X: Any, unit: str | None) -> Shapes | None:
    """The points that are the positions of X, checked to suit the unit; or None if columns hold them."""
    if "shapely" not in sys.modules:
        return None
    geopandas, names = sys.modules.get("geopandas"), []
    if isinstance(X, SEQUENCES):
        if not is_shape(next((row for row in X if row is not None), None)):
            return None
        points = _read_bare_shapes(X)
    elif geopandas and isinstance(X, geopandas.GeoDataFrame) and X.active_geometry_name in X.columns:
        points, names = Shapes(np.asarray(X.geometry.array), X.crs), X.columns
    elif geopandas and isinstance(X, (geopandas.GeoSeries, geopandas.array.GeometryArray)):
        points = Shapes(np.asarray(getattr(X, "array", X)), X.crs)
    else:
        return None
    objection = _find_objection(points, unit)
    if objection is None:
        return points
    if unit is not None and names_tell(names):
        return None
    raise ValueError(objection)


def _read_bare_shapes(rows: Any) -> Shapes:
    values, geometry = np.empty(len(rows), object), sys.modules["shapely"].Geometry
    for number, row in enumerate(rows):
        if isinstance(row, geometry):
            values[number] = row
        elif not is_missing(row):
            raise ValueError(f"Some rows are Shapely geometries, but row {number} is a {type(row).__name__}.")
    return Shapes(values, is_bare=True)


def _find_objection(points: Shapes, unit: str | None) -> str | None:
    import shapely

    shapes = points.values
    others = (shapely.get_type_id(shapes) > POINT) & ~shapely.is_empty(shapes)
    if others.any():
        row = int(others.argmax())
        remedy = "shapely.centroid(X)" if points.is_bare else "X.representative_point() or X.centroid"
        return f"Row {row} holds a {shapes[row].geom_type}, not a point. Pass {remedy}."
    crs = points.crs
    if unit is None and crs is not None and crs.is_geographic:
        return (
            f"The points are latitudes and longitudes ({crs.name}), which are not distances on a plane. "
            'Use metric="geographic", with eps in metres, or project them first with X.to_crs(...).'
        )
    if unit is not None and crs is None:
        remedy = "shapely.get_coordinates(X)[:, ::-1]" if points.is_bare else "X.set_crs(4326)"
        return f"The points have no CRS. If x is the longitude and y the latitude, pass {remedy}."
    if unit is not None and crs.geodetic_crs is None:
        return f'The CRS of the points ({crs.name}) has no place on Earth. Use metric="euclidean".'
    return None


def name_axes(points: Shapes, unit: str | None) -> list[str]:
    if unit is not None:
        return ["lat", "lon"]
    return ["x", "y", "z"] if points.has_z.any() else ["x", "y"]


def read_points(points: Shapes, unit: str | None) -> Floats:
    """Latitude and longitude in the unit, or else x, y and any z. NaN for a point that is missing or empty."""
    import shapely

    n_axes, shapes = len(name_axes(points, unit)), points.values
    present = (shapely.get_type_id(shapes) != NO_GEOMETRY) & ~shapely.is_empty(shapes)
    if n_axes == 3 and (flat := present & ~points.has_z).any():
        raise ValueError(f"Some points have a z, but row {flat.argmax()} has none. Pass X.force_2d() or X.force_3d().")
    reprojects = unit is not None and points.crs != WGS_84
    coordinates = np.full((len(shapes), 3 if reprojects else n_axes), np.nan)
    coordinates[present] = shapely.get_coordinates(shapes, include_z=coordinates.shape[1] == 3)
    if unit is None:
        return coordinates
    longitudes, latitudes = coordinates[:, 0], coordinates[:, 1]
    if reprojects:  # to_crs would build every point anew
        from pyproj import Transformer

        transformer = Transformer.from_crs(points.crs, WGS_84, always_xy=True)
        longitudes, latitudes, _ = transformer.transform(longitudes, latitudes, np.nan_to_num(coordinates[:, 2]))
    degrees = np.column_stack([latitudes, longitudes])
    return np.radians(degrees) if unit == RADIANS else degrees
