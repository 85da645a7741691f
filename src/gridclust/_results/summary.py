"""summarize: a row of figures for each cluster."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base.threads import SERIAL
from .._base.types import Array, Floats, Keys
from .._core import statistics
from .._inputs.tables import read_weights
from .cluster_keywords import count_objects, describe_groups, describe_times
from .labelled import Labelled, read_labelled
from .periodic import find_seams, reduce_to_box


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
    weights: Floats | None


def summarize(
    X: Any,
    labels: Any,
    metric: Any = "euclidean",
    ids: Any = None,
    *,
    time: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    boxsize: Any = None,
) -> Array:
    """Describe each cluster in one row of a table.

    Parameters
    ----------
    X : array-like or table of shape (n_samples, n_features)
        The rows that were clustered.
    labels : array-like of shape (n_samples,)
        The cluster of each row, or -1 for noise.
    metric : str or callable, default="euclidean"
        That of the fit.
    ids : array-like of shape (n_samples,), default=None
        Integers or text. Adds ``objects``, the number of different ids in the cluster.
    time : array-like of shape (n_samples,), default=None
        Numbers or dates. Adds ``start`` and ``end``, the first and the last time of the cluster. Dates keep their
        zone. NumPy's dates have none, so those with a zone are `datetime` objects.
    groups : array-like of shape (n_samples,) or table, default=None
        Those of the fit. Adds ``group`` or, for a table, ``group_`` and the name of each column.
    sample_weight : array-like of shape (n_samples,), default=None
        Adds ``weight``, their sum. The centre is then the weighted mean, unless that sum is 0 or less.
    boxsize : float or sequence of float, default=None
        That of the fit. The centre, the bounds and the radius are then those of the cluster in one piece, given within
        the box. Across a face, the least coordinate is greater than the greatest.

    Returns
    -------
    summary : structured ndarray of shape (n_clusters,)
        In order of label. pandas and Polars take it directly. The fields are ``label``; ``size``; ``center_``,
        ``min_`` and ``max_`` for each coordinate; ``radius``, the distance from the centre to the furthest member, in
        the unit of eps; those that the keywords add; and ``medoid_row``, the position in X of the member nearest the
        centre. Under "hamming" and the metrics of booleans, such as "jaccard", those two are measured from the most
        common value of each column, and not from the mean.

        Coordinates are named after the table's columns, or else ``x``, ``y``, ``z`` or ``lat``, ``lon``. Across the
        antimeridian, the least longitude is greater than the greatest.

    Examples
    --------
    >>> import gridclust
    >>> X, labels = [[0, 0], [2, 0], [9, 9], [5, 5]], [0, 0, 1, -1]
    >>> summary = gridclust.summarize(X, labels, time=[10, 30, 20, 40])
    >>> summary[["label", "size", "center_x", "start", "end"]].tolist()
    [(0, 2, 1.0, 10, 30), (1, 1, 9.0, 20, 20)]
    """
    rows = read_labelled(X, labels, metric, boxsize)
    return tabulate(rows, measure_clusters(rows, sample_weight), ids, time, groups)


def tabulate(rows: Labelled, stats: Statistics, ids: Any, time: Any, groups: Any) -> Array:
    names = rows.names or rows.geometry.coordinate_names(rows.table.shape[1])
    fields: dict[str, Array] = {"label": rows.labels, "size": stats.sizes}
    for prefix, values in (("center", stats.centres), ("min", stats.lows), ("max", stats.highs)):
        fields.update(zip([f"{prefix}_{name}" for name in names], values.T, strict=True))
    fields["radius"] = stats.radii
    if ids is not None:
        fields["objects"] = count_objects(rows, ids)
    if stats.weights is not None:
        fields["weight"] = stats.weights
    medoids = stats.medoids
    if not stats.sizes.all():
        fields, medoids = {name: values[stats.sizes > 0] for name, values in fields.items()}, medoids[stats.sizes > 0]
    if time is not None:
        fields.update(describe_times(rows, medoids, time))
    if groups is not None:
        fields.update(describe_groups(rows, medoids, groups))
    return as_table({**fields, "medoid_row": medoids})


def measure_clusters(rows: Labelled, sample_weight: Any = None) -> Statistics:
    if rows.periods is None:
        return _measure_in_open_space(rows, sample_weight)
    seams = find_seams(rows)
    stats = _measure_in_open_space(seams.unwrap(rows), sample_weight)
    centres = reduce_to_box(stats.centres, rows.periods)
    radii, medoids = _measure_by_metric(rows, stats.sizes, centres)
    lows = np.where(np.isfinite(seams.tops), seams.tops, stats.lows)
    return stats._replace(centres=centres, lows=lows, radii=radii, medoids=medoids)


def _measure_in_open_space(rows: Labelled, sample_weight: Any) -> Statistics:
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
    means, weights = firsts + offsets / sizes.clip(1)[:, None], None
    centre_points, centres = geometry.centres(means, firsts)
    meridians = centres[:, 1].copy() if turn else None
    if sample_weight is not None:
        means, weights = _weigh_means(rows, means, sample_weight)
        centre_points, centres = geometry.centres(means, firsts)

    # One row a cluster, which the kernel reads at once: lows, highs, and the largest and least squared distance.
    extents = np.tile([np.inf] * dim + [-np.inf] * dim + [0, np.inf], (n_clusters, 1))
    medoids = np.full(n_clusters, -1, np.int64)
    statistics.measure_extents(table, points, cluster_of, centre_points, meridians, turn, extents, medoids)
    lows, highs, largest_squares = extents[:, :dim], extents[:, dim:-2], extents[:, -2]
    if turn:
        lows[:, 1] += turn * (lows[:, 1] < -turn / 2)
        highs[:, 1] -= turn * (highs[:, 1] > turn / 2)
    if geometry.measures_straight_lines:
        radii = geometry.from_straight_lines(np.sqrt(largest_squares))
    else:
        radii, medoids = _measure_by_metric(rows, sizes, centres)
    return Statistics(sizes, centres, lows, highs, radii, medoids, weights)


def _weigh_means(rows: Labelled, means: Floats, sample_weight: Any) -> tuple[Floats, Floats]:
    """The weighted means, and the weight of each cluster. Sums are of offsets from the plain means, for precision."""
    members = np.flatnonzero(rows.cluster_of >= 0)
    if len(rows.table) == 0:
        return means, np.zeros(len(means))
    given: Any = read_weights(sample_weight, len(rows.table), SERIAL)[0]
    cluster_of, weights = rows.cluster_of[members], given[members]
    totals = np.bincount(cluster_of, weights, len(means)).astype(np.float64)
    shares, weighted = weights / np.where(totals > 0, totals, np.inf)[cluster_of], means.copy()
    for column, (values, mean) in enumerate(zip(rows.points.T, means.T, strict=True)):
        weighted[:, column] += np.bincount(cluster_of, shares * (values[members] - mean[cluster_of]), len(means))
    return weighted, totals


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
