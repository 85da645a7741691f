"""Outlines with their summaries, for maps: as GeoJSON, or as a GeoDataFrame."""

from __future__ import annotations

import datetime as dt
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
    X: Any,
    labels: Any,
    metric: str = "geographic",
    ids: Any = None,
    *,
    time: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    concavity: float = CONCAVITY,
) -> dict[str, Any]:
    """Give the outline and the summary of each cluster as GeoJSON.

    Parameters
    ----------
    X : array-like or table of shape (n_samples, 2)
        The latitudes and longitudes that were clustered.
    labels : array-like of shape (n_samples,)
        The cluster of each row, or -1 for noise.
    metric : {"geographic", "haversine"}, default="geographic"
        That of the fit.
    ids, time, groups, sample_weight : array-like, default=None
        Each adds fields, as in :func:`summarize`.
    concavity : float, default=0.7
        As in :func:`outlines`.

    Returns
    -------
    collection : dict
        A ``FeatureCollection`` that `json.dump` takes, with a feature for each cluster. Its properties are the fields
        of :func:`summarize`, with dates as ISO 8601 text and timedeltas in seconds.

    Examples
    --------
    >>> import gridclust
    >>> X = [[48.1, 11.5], [48.2, 11.5], [48.1, 11.6]]
    >>> (feature,) = gridclust.to_geojson(X, [0, 0, 0], groups=["bus"] * 3)["features"]
    >>> feature["geometry"]["type"], feature["properties"]["size"], feature["properties"]["group"]
    ('Polygon', 3, 'bus')
    """
    shapely = require("shapely", "geo")
    check_choice(metric, "metric", SPHERE_METRICS)
    check_concavity(concavity)
    summary, shapes = _describe(read_labelled(X, labels, metric), ids, time, groups, sample_weight, concavity)
    geometries, names = _as_dicts(shapely, shapes), summary.dtype.names or ()
    properties = zip(*[_as_json(summary[name]) for name in names], strict=True)
    features = [
        {
            "type": "Feature",
            "id": row[0],
            "geometry": geometry,
            "properties": dict(zip(names, row, strict=True)),
        }
        for row, geometry in zip(properties, geometries, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features}


def _as_json(values: Array) -> list[Any]:
    if values.dtype.kind == "M":
        return np.datetime_as_string(values).tolist()
    if values.dtype.kind == "m":
        return (values / np.timedelta64(1, "s")).tolist()
    if values.dtype.kind != "O":
        return values.tolist()
    return [
        value if isinstance(value, int) else value.isoformat() if isinstance(value, dt.datetime) else str(value)
        for value in values
    ]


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
    X: Any,
    labels: Any,
    metric: Any = "euclidean",
    ids: Any = None,
    *,
    time: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    boxsize: Any = None,
    concavity: float = CONCAVITY,
) -> Any:
    """Give the summary of each cluster as a GeoDataFrame, with its outline as the geometry.

    Parameters
    ----------
    X : array-like or table of shape (n_samples, 2) or (n_samples, 3)
        The rows that were clustered. With three columns, the summary is of all and the outline is of the first two.
    labels : array-like of shape (n_samples,)
        The cluster of each row, or -1 for noise.
    metric : str or callable, default="euclidean"
        That of the fit.
    ids, time, groups, sample_weight : array-like, default=None
        Each adds fields, as in :func:`summarize`.
    boxsize : float or sequence of float, default=None
        That of the fit, as in :func:`summarize` and :func:`outlines`.
    concavity : float, default=0.7
        As in :func:`outlines`.

    Returns
    -------
    frame : geopandas.GeoDataFrame
        The fields of :func:`summarize`, and the :func:`outlines`. It has the CRS of X if X is a GeoDataFrame or a
        GeoSeries, and else EPSG:4326 on the sphere and none on the plane.

    Examples
    --------
    >>> import gridclust
    >>> frame = gridclust.to_geodataframe([[48.1, 11.5], [48.2, 11.5], [48.1, 11.6]], [0, 0, 0], "geographic")
    >>> frame["size"].tolist(), frame.crs.to_epsg()
    ([3], 4326)
    """
    geopandas = require("geopandas", "geo")
    check_concavity(concavity)
    rows = read_labelled(X, labels, metric, boxsize)
    summary, shapes = _describe(rows, ids, time, groups, sample_weight, concavity)
    geometry = geopandas.GeoSeries(shapes, crs=rows.geometry.crs_of_table(rows.crs))
    if rows.crs is not None and geometry.crs != rows.crs:
        geometry = _reproject(geometry, rows.crs)
    return geopandas.GeoDataFrame(summary, geometry=geometry)


def _describe(
    rows: Labelled, ids: Any, time: Any, groups: Any, sample_weight: Any, concavity: float
) -> tuple[Array, Array]:
    """The summary, and the outlines, which weights do not change."""
    stats = measure_clusters(rows)
    weighted = stats if sample_weight is None else measure_clusters(rows, sample_weight)
    return tabulate(rows, weighted, ids, time, groups), draw_outlines(rows, stats, concavity)


def _reproject(geometry: Any, crs: Any) -> Any:
    """From degrees to another CRS. Only vertices move, so sides are first cut too short to bend past a member."""
    west, south, east, north = geometry.bounds.to_numpy().T
    moved = geometry.segmentize((np.maximum(east - west, north - south) / SIDES_A_WIDTH).clip(*SIDE_RANGE)).to_crs(crs)
    moved = moved.make_valid(method="structure", keep_collapsed=False)
    if (is_cut := (west == -180) & (east == 180)).any():  # where the CRS has no seam there, rounding leaves a slit
        moved[is_cut] = moved[is_cut].buffer(moved[is_cut].length.to_numpy() * 1e-9, join_style="bevel")
    return moved
