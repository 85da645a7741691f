"""Points held by GeoPandas, read by their CRS. It is never imported here: whoever has such points has done that."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from .._base.types import Floats
from .names import RADIANS, names_tell

WGS_84 = 4326
NO_GEOMETRY, POINT = -1, 0  # Shapely's type ids


def find_points(X: Any, unit: str | None) -> Any:
    """The GeometryArray that holds the positions of X, checked to suit the unit; or None if columns hold them."""
    geopandas = sys.modules.get("geopandas")
    if geopandas is None:
        return None
    if isinstance(X, geopandas.GeoDataFrame) and X.active_geometry_name in X.columns:
        points, names = X.geometry.array, X.columns
    elif isinstance(X, (geopandas.GeoSeries, geopandas.array.GeometryArray)):
        points, names = getattr(X, "array", X), []
    else:
        return None
    objection = _find_objection(points, unit)
    if objection is None:
        return points
    if unit is not None and names_tell(names):
        return None
    raise ValueError(objection)


def _find_objection(points: Any, unit: str | None) -> str | None:
    import shapely

    shapes = np.asarray(points)
    others = (shapely.get_type_id(shapes) > POINT) & ~shapely.is_empty(shapes)
    if others.any():
        row = int(others.argmax())
        return f"Row {row} holds a {shapes[row].geom_type}, not a point. Pass X.representative_point() or X.centroid."
    crs = points.crs
    if unit is None and crs is not None and crs.is_geographic:
        return (
            f"The points are latitudes and longitudes ({crs.name}), which are not distances on a plane. "
            'Use metric="geographic", with eps in metres, or project them first with X.to_crs(...).'
        )
    if unit is not None and crs is None:
        return "The points have no CRS. If x is the longitude and y the latitude, pass X.set_crs(4326)."
    if unit is not None and crs.geodetic_crs is None:
        return f'The CRS of the points ({crs.name}) has no place on Earth. Use metric="euclidean".'
    return None


def name_axes(points: Any, unit: str | None) -> list[str]:
    if unit is not None:
        return ["lat", "lon"]
    return ["x", "y", "z"] if points.has_z.any() else ["x", "y"]


def read_points(points: Any, unit: str | None) -> Floats:
    """Latitude and longitude in the unit, or else x, y and any z. NaN for a point that is missing or empty."""
    import shapely

    n_axes, shapes = len(name_axes(points, unit)), np.asarray(points)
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
