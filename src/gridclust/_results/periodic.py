"""Clusters in a periodic box, which are measured and outlined with their pieces put together."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Floats
from .._core import statistics
from .._geometry.metrics import PLANE
from .labelled import Labelled


class Seams(NamedTuple):
    """For each cluster and column, the widest gap between its members if that lies within the box.

    The members above the gap are then moved down by a period, so that the cluster lies across the lower face.
    """

    tops: Floats  # of the gap: the least coordinate that is moved. Infinite if none is.
    widths: Floats  # of the gap

    def unwrap(self, rows: Labelled) -> Labelled:
        """The rows on an open plane."""
        assert rows.periods is not None
        table = rows.table.copy()
        members = np.flatnonzero(np.append(np.isfinite(self.tops).any(axis=1), False)[rows.cluster_of.clip(-1)])
        table[members] -= np.where(table[members] >= self.tops[rows.cluster_of[members]], rows.periods, 0)
        return rows._replace(geometry=PLANE, table=table, points=table, periods=None)


def find_seams(rows: Labelled) -> Seams:
    assert rows.periods is not None
    n_clusters, dim = len(rows.labels), rows.table.shape[1]
    extents = np.tile([np.inf] * dim + [-np.inf] * dim + [0, np.inf], (n_clusters, 1))
    origins, unused = np.zeros((n_clusters, dim)), np.full(n_clusters, -1, np.int64)
    statistics.measure_extents(rows.table, rows.table, rows.cluster_of, origins, None, 0, extents, unused)
    seams = Seams(np.full((n_clusters, dim), np.inf), np.zeros((n_clusters, dim)))
    for column in np.flatnonzero(rows.periods):
        spans = extents[:, dim + column] - extents[:, column]
        outer_gaps = rows.periods[column] - spans
        members = np.flatnonzero(np.append(spans > outer_gaps, False)[rows.cluster_of.clip(-1)])
        values, clusters = rows.table[members, column], rows.cluster_of[members]
        order = np.lexsort([values, clusters])
        values, clusters = values[order], clusters[order]
        gaps = np.where(clusters[1:] == clusters[:-1], np.diff(values), 0)
        widest = np.zeros(n_clusters)
        np.maximum.at(widest, clusters[1:], gaps)
        chosen = 1 + np.flatnonzero((gaps == widest[clusters[1:]]) & (gaps > outer_gaps[clusters[1:]]))
        np.minimum.at(seams.tops[:, column], clusters[chosen], values[chosen])
        seams.widths[:, column] = widest
    return seams


def reduce_to_box(points: Floats, periods: Floats) -> Floats:
    """From 0 up to the period, which is not included."""
    reduced, columns = points.copy(), periods > 0
    reduced[:, columns] = points[:, columns] % periods[columns] % periods[columns]  # the first may round to the period
    return reduced


def cut_at_faces(shapely: Any, shapes: Array, axis: int, period: float) -> Array:
    """Move the part of each shape that lies below 0 up by a period."""
    bounds = shapely.bounds(shapes)
    above, below, shift = bounds.copy(), bounds.copy(), period * np.eye(2)[axis]
    above[:, axis] = below[:, 2 + axis] = 0
    moved = shapely.transform(_clip(shapely, shapes, below), lambda vertices: vertices + shift)
    moved = shapely.make_valid(moved, method="structure", keep_collapsed=False)  # the sums are rounded
    return shapely.orient_polygons(shapely.union(_clip(shapely, shapes, above), moved))


def _clip(shapely: Any, shapes: Array, bounds: Floats) -> Array:
    """Without the lines and points that are left where a shape only touches the bounds."""
    parts, owners = shapely.get_parts(shapes & shapely.box(*bounds.T), return_index=True)
    have_area, clipped = shapely.area(parts) > 0, np.full(len(shapes), shapely.MultiPolygon())
    return shapely.multipolygons(parts[have_area], indices=owners[have_area], out=clipped)
