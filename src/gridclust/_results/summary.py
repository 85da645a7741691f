"""summarize: a row of figures for each cluster."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base.types import Array, Floats, Keys
from .._core import statistics
from .._inputs.ids import read_ids
from .labelled import Labelled, read_labelled


def as_table(fields: dict[str, Array]) -> Array:
    table = np.empty(len(next(iter(fields.values()))), [(name, values.dtype) for name, values in fields.items()])
    for name, values in fields.items():
        table[name] = values
    return table


class Statistics(NamedTuple):
    """A row for each cluster, including those with no members."""

    sizes: Keys
    centres: Floats
    lows: Floats
    highs: Floats
    radii: Floats
    medoids: Keys


def summarize(X: Any, labels: Any, metric: Any = "euclidean", ids: Any = None) -> Array:
    """One row for each cluster, in order of label, as a structured array that pandas and Polars take directly.

    The fields are ``label``, ``size``, then ``center_``, ``min_`` and ``max_`` for each coordinate, and ``radius``: how
    far the furthest member is from the centre, in the unit of eps. Given `ids`, one a row, ``objects`` counts the
    different ones. ``medoid_row`` is the position in X of the member nearest the centre.

    Coordinates are named after the table's columns, or else ``x``, ``y``, ``z`` or ``lat``, ``lon``. Across the
    antimeridian, the least longitude is greater than the greatest.
    """
    rows = read_labelled(X, labels, metric)
    return tabulate(rows, measure_clusters(rows), ids)


def tabulate(rows: Labelled, stats: Statistics, ids: Any) -> Array:
    names = rows.names or rows.geometry.coordinate_names(rows.table.shape[1])
    fields: dict[str, Array] = {"label": rows.labels, "size": stats.sizes}
    for prefix, values in (("center", stats.centres), ("min", stats.lows), ("max", stats.highs)):
        fields.update(zip([f"{prefix}_{name}" for name in names], values.T, strict=True))
    fields["radius"] = stats.radii
    if ids is not None:
        fields["objects"] = _count_objects(ids, rows.cluster_of, len(rows.labels))
    fields["medoid_row"] = stats.medoids
    return as_table(fields if stats.sizes.all() else {name: values[stats.sizes > 0] for name, values in fields.items()})


def measure_clusters(rows: Labelled) -> Statistics:
    geometry, table, points, cluster_of, n_clusters = (
        rows.geometry,
        rows.table,
        rows.points,
        rows.cluster_of,
        len(rows.labels),
    )
    dim, turn = table.shape[1], geometry.turn
    sizes, (firsts, offsets) = np.zeros(n_clusters, np.int64), np.zeros((2, n_clusters, points.shape[1]))
    statistics.sum_by_cluster(points, cluster_of, sizes, firsts, offsets)
    centre_points, centres = geometry.centres(firsts + offsets / sizes.clip(1)[:, None], firsts)

    # One row a cluster, which the kernel reads at once: lows, highs, and the largest and least squared distance.
    extents = np.tile([np.inf] * dim + [-np.inf] * dim + [0, np.inf], (n_clusters, 1))
    medoids, meridians = np.full(n_clusters, -1, np.int64), centres[:, 1].copy() if turn else None
    statistics.measure_extents(table, points, cluster_of, centre_points, meridians, turn, extents, medoids)
    lows, highs, largest_squares = extents[:, :dim], extents[:, dim:-2], extents[:, -2]
    if turn:
        lows[:, 1] += turn * (lows[:, 1] < -turn / 2)
        highs[:, 1] -= turn * (highs[:, 1] > turn / 2)
    if geometry.measures_straight_lines:
        radii = geometry.from_straight_lines(np.sqrt(largest_squares))
    else:
        radii, medoids = _measure_by_metric(rows, sizes, centres)
    return Statistics(sizes, centres, lows, highs, radii, medoids)


def _measure_by_metric(rows: Labelled, sizes: Keys, centres: Floats) -> tuple[Floats, Keys]:
    """The radii and the medoids."""
    members = np.flatnonzero(rows.cluster_of >= 0)
    cluster_of = rows.cluster_of[members]
    distances = rows.geometry.distances_to_centres(rows.table, members, centres, cluster_of)
    radii, least, medoids = np.zeros(len(sizes)), np.full(len(sizes), np.inf), np.full(len(sizes), len(rows.table))
    with np.errstate(invalid="ignore"):  # some metrics are undefined for some rows
        np.maximum.at(radii, cluster_of, distances)
    distances[np.isnan(distances)] = np.inf
    np.minimum.at(least, cluster_of, distances)
    nearest = distances == least[cluster_of]
    np.minimum.at(medoids, cluster_of[nearest], members[nearest])
    return radii, medoids.astype(np.int64)


def _count_objects(ids: Any, cluster_of: Keys, n_clusters: int) -> Keys:
    names, missing, _ = read_ids(ids)
    if len(names) != len(cluster_of):
        raise ValueError(f"ids has {len(names)} values for {len(cluster_of)} rows.")
    if isinstance(names, list):
        codes = {name: code for code, name in enumerate(dict.fromkeys(names))}
        names = np.fromiter(map(codes.__getitem__, names), np.int64, len(names))
    counts = np.zeros(n_clusters, np.int64)
    statistics.count_distinct(cluster_of if missing is None else np.where(missing, -1, cluster_of), names, counts)
    return counts
