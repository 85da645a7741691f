"""to_geojson: cluster outlines for a map."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from .._extras import require
from .._inputs.parameters import check_choice
from .._sphere import SPHERE_METRICS, radius_of
from .._types import Array, Floats, Keys
from .summary import read_labels, read_points, summarize

DETAIL = 48  # an outline follows its cluster to about this fraction of its width
LEAST_WIDTH = 1e-5  # degrees, about a metre: a cluster on one spot or line still gets an area
SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def to_geojson(
    X: Any, labels: Any, metric: str = "geographic", ids: Any = None, *, concavity: float = 0.7
) -> dict[str, Any]:
    """A GeoJSON ``FeatureCollection`` with an outline for each cluster, and :func:`summarize`'s figures as properties.

    Each outline covers all of its cluster's points. One that crosses the antimeridian is cut there into a
    ``MultiPolygon``. `concavity` runs from 0, the convex hull, to 1, the tightest outline.
    """
    shapely = require("shapely", "geo")
    check_choice(metric, "metric", SPHERE_METRICS)
    if not 0 <= concavity <= 1:
        raise ValueError(f"concavity must be from 0 to 1. Got {concavity!r}.")
    table = read_points(X, metric)[1]
    summary = summarize(table, labels, metric, ids)
    groups, names = read_labels(labels, len(table))
    rows = np.flatnonzero(groups >= 0)
    clusters = summary["label"].searchsorted(names)[groups[rows]]
    scale = 1 if metric == "geographic" else 180 / np.pi
    latitudes, longitudes = table[rows, 0].clip(-90 / scale, 90 / scale) * scale, table[rows, 1] * scale
    longitudes -= 360 * np.floor((longitudes - (summary["center_lon"] * scale)[clusters]) / 360 + 0.5)
    outlines = _outline(shapely, np.column_stack([longitudes, latitudes]), clusters, len(summary), concavity)

    west, south, east, north = shapely.bounds(outlines).T
    to_pole = np.radians(90 - np.abs(summary["center_lat"] * scale)) * radius_of(metric)
    rings_pole = (east - west > 270) & (summary["radius"] > to_pole) & (south * north > 0)
    for cluster in np.flatnonzero(rings_pole):
        edges = (south[cluster], 90) if north[cluster] > 0 else (-90, north[cluster])
        outlines[cluster] = shapely.box(-180, edges[0], 180, edges[1])
    for cluster in np.flatnonzero(((west < -180) | (east > 180) | (south < -90) | (north > 90)) & ~rings_pole):
        outlines[cluster] = _cut_at_antimeridian(shapely, outlines[cluster])
    geometries = json.loads(f"[{','.join(shapely.to_geojson(shapely.orient_polygons(outlines)))}]")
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


def _outline(shapely: Any, points: Floats, clusters: Keys, n_clusters: int, concavity: float) -> Array:
    """Polygons in degrees. A large cluster is first thinned to a point a pixel, and then widened by a pixel."""
    lows, highs = np.full((2, n_clusters), np.inf), np.full((2, n_clusters), -np.inf)
    for axis in range(2):
        np.minimum.at(lows[axis], clusters, points[:, axis])
        np.maximum.at(highs[axis], clusters, points[:, axis])
    pixels = ((highs - lows) / DETAIL).clip(LEAST_WIDTH / DETAIL)
    is_large = np.bincount(clusters, minlength=n_clusters) > 4 * DETAIL
    x, y = (((points[:, axis] - lows[axis, clusters]) / pixels[axis, clusters]).astype(np.intp) for axis in range(2))
    keep, thinned = ~is_large[clusters], np.flatnonzero(is_large[clusters])
    canvas = np.full((is_large.sum(), DETAIL + 1, DETAIL + 1), -1)
    canvas[(is_large.cumsum() - 1)[clusters[thinned]], x[thinned], y[thinned]] = thinned
    filled = np.pad(canvas >= 0, [(0, 0), (1, 1), (1, 1)])
    enclosed = filled[:, :-2, 1:-1] & filled[:, 2:, 1:-1] & filled[:, 1:-1, :-2] & filled[:, 1:-1, 2:]
    enclosed[:, ::4, ::4] = False  # a few stay inside, or the hull would cut through
    keep[canvas[(canvas >= 0) & ~enclosed]] = True
    rows = np.flatnonzero(keep)
    rows = rows[np.argsort(clusters[rows], kind="stable")]
    if len(rows) == 0:
        return np.empty(0, object)
    doubled = np.sort(np.concatenate([np.arange(len(rows)), np.flatnonzero(np.diff(clusters[rows], prepend=-1))]))
    lines = shapely.linestrings(points[rows[doubled]], indices=clusters[rows[doubled]])  # cheaper than multipoints
    hulls = shapely.convex_hull(lines)
    carved = (np.bincount(clusters[rows]) > DETAIL) & (shapely.area(hulls) > LEAST_WIDTH**2) & (concavity > 0)
    hulls[carved] = shapely.concave_hull(lines[carved], 1 - concavity)
    margins, is_thin = np.where(is_large, np.hypot(*pixels), 0), shapely.area(hulls) <= LEAST_WIDTH**2
    widened = is_large & ~is_thin
    hulls[widened] = shapely.buffer(hulls[widened], margins[widened], join_style="mitre")
    if is_thin.any():  # buffering a sliver can cut its ends short, so put a square round each corner instead
        corners, owners = shapely.get_coordinates(hulls[is_thin], return_index=True)
        squares = corners[:, None] + SQUARE * (margins[is_thin] + LEAST_WIDTH)[owners, None, None]
        hulls[is_thin] = shapely.convex_hull(shapely.linestrings(squares.reshape(-1, 2), indices=owners.repeat(4)))
    return hulls


def _cut_at_antimeridian(shapely: Any, outline: Any) -> Any:
    world = shapely.box(-180, -90, 180, 90)
    parts = [
        shapely.transform(outline, lambda xy, turn=turn: xy + np.array([turn, 0])) & world for turn in (-360, 0, 360)
    ]
    pieces = shapely.get_parts(parts)
    return shapely.union_all(pieces[shapely.area(pieces) > 0])
