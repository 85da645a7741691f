"""Outlines with their summaries, for maps: as GeoJSON, or as a GeoDataFrame."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from .._base.extras import require
from .._base.types import Array
from .._geometry.metrics import SPHERE_METRICS
from .._inputs.parameters import check_choice
from .labelled import Labelled, read_labelled
from .outlines import CONCAVITY, check_concavity, draw_outlines
from .summary import measure_clusters, tabulate

SIDES_A_WIDTH = 64  # into which outlines are cut before they are reprojected,
SIDE_RANGE = 0.005, 0.25  # but with sides between so many degrees


def to_geojson(
    X: Any, labels: Any, metric: str = "geographic", ids: Any = None, *, concavity: float = CONCAVITY
) -> dict[str, Any]:
    """A GeoJSON ``FeatureCollection`` of the clusters' :func:`outlines`, with :func:`summarize`'s figures."""
    shapely = require("shapely", "geo")
    check_choice(metric, "metric", SPHERE_METRICS)
    summary, shapes, _ = _describe(X, labels, metric, ids, concavity)
    geometries = _as_dicts(shapely, shapes)
    features = [
        {
            "type": "Feature",
            "id": row[0],
            "geometry": geometry,
            "properties": dict(zip(summary.dtype.names or (), row, strict=True)),
        }
        for row, geometry in zip(summary.tolist(), geometries, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}


def _as_dicts(shapely: Any, shapes: Array) -> list[dict[str, Any]]:
    """GeoJSON geometries. Shapely's own go through text, which takes longer than drawing the outlines."""
    if len(shapes) == 0:
        return []
    kind, coordinates, offsets = shapely.to_ragged_array(shapes)
    nested = coordinates.tolist()
    for starts in offsets:  # rings, polygons and, if any shape has several, lists of polygons
        nested = [nested[start:stop] for start, stop in pairwise(starts.tolist())]
    if kind == shapely.GeometryType.POLYGON:
        return [{"type": "Polygon", "coordinates": rings} for rings in nested]
    return [
        {"type": "MultiPolygon", "coordinates": parts}
        if len(parts) > 1
        else {"type": "Polygon", "coordinates": parts[0]}
        for parts in nested
    ]


def to_geodataframe(
    X: Any, labels: Any, metric: Any = "euclidean", ids: Any = None, *, concavity: float = CONCAVITY
) -> Any:
    """:func:`summarize`'s table as a GeoDataFrame, with the clusters' :func:`outlines` as its geometry.

    It has the CRS of X if X is a GeoDataFrame or a GeoSeries, and else EPSG:4326 on the sphere and none on the plane.
    """
    geopandas = require("geopandas", "geo")
    summary, shapes, rows = _describe(X, labels, metric, ids, concavity)
    geometry = geopandas.GeoSeries(shapes, crs=rows.geometry.crs_of_table(rows.crs))
    if rows.crs is not None and geometry.crs != rows.crs:
        geometry = _reproject(geometry, rows.crs)
    return geopandas.GeoDataFrame(summary, geometry=geometry)


def _describe(X: Any, labels: Any, metric: Any, ids: Any, concavity: float) -> tuple[Array, Array, Labelled]:
    check_concavity(concavity)
    rows = read_labelled(X, labels, metric)
    stats = measure_clusters(rows)
    return tabulate(rows, stats, ids), draw_outlines(rows, stats, concavity), rows


def _reproject(geometry: Any, crs: Any) -> Any:
    """From degrees to another CRS. Only vertices move, so sides are first cut too short to bend past a member."""
    west, south, east, north = geometry.bounds.to_numpy().T
    moved = geometry.segmentize((np.maximum(east - west, north - south) / SIDES_A_WIDTH).clip(*SIDE_RANGE)).to_crs(crs)
    moved = moved.make_valid(method="structure", keep_collapsed=False)
    if (is_cut := (west == -180) & (east == 180)).any():  # where the CRS has no seam there, rounding leaves a slit
        moved[is_cut] = moved[is_cut].buffer(moved[is_cut].length.to_numpy() * 1e-9, join_style="bevel")
    return moved
