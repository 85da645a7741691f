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


class Figures(NamedTuple):
    """A row for each group, including those with no members."""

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
    return tabulate(rows, measure_groups(rows), ids)


def tabulate(rows: Labelled, found: Figures, ids: Any) -> Array:
    names = rows.names or rows.geometry.coordinate_names(rows.table.shape[1])
    fields: dict[str, Array] = {"label": rows.labels, "size": found.sizes}
    for prefix, values in (("center", found.centres), ("min", found.lows), ("max", found.highs)):
        fields.update(zip([f"{prefix}_{name}" for name in names], values.T, strict=True))
    fields["radius"] = found.radii
    if ids is not None:
        fields["objects"] = _count_objects(ids, rows.groups, len(rows.labels))
    fields["medoid_row"] = found.medoids
    return as_table(fields if found.sizes.all() else {name: values[found.sizes > 0] for name, values in fields.items()})


def measure_groups(rows: Labelled) -> Figures:
    geometry, table, points, groups, n_groups = rows.geometry, rows.table, rows.points, rows.groups, len(rows.labels)
    sizes, sums = np.zeros(n_groups, np.int64), np.zeros((n_groups, 2, points.shape[1]))
    statistics.add_up(points, groups, sizes, sums)
    middles, centres = geometry.centres(sums[:, 0] + sums[:, 1] / sizes.clip(1)[:, None], sums[:, 0])
    dim, turn = table.shape[1], geometry.turn
    found = np.tile([np.inf] * dim + [-np.inf] * dim + [0, np.inf], (n_groups, 1))
    medoids, meridians = np.full(n_groups, -1, np.int64), centres[:, 1].copy() if turn else None
    statistics.spread_out(table, points, groups, middles, meridians, turn, found, medoids)
    lows, highs = found[:, :dim], found[:, dim:-2]
    if turn:
        lows[:, 1] += turn * (lows[:, 1] < -turn / 2)
        highs[:, 1] -= turn * (highs[:, 1] > turn / 2)
    if geometry.measures_straight_lines:
        radii = geometry.from_straight_lines(np.sqrt(found[:, -2]))
    else:
        radii, medoids = _measure_by_metric(rows, sizes, centres)
    return Figures(sizes, centres, lows, highs, radii, medoids)


def _measure_by_metric(rows: Labelled, sizes: Keys, centres: Floats) -> tuple[Floats, Keys]:
    """The radii and the medoids."""
    members = np.flatnonzero(rows.groups >= 0)
    groups = rows.groups[members]
    distances = rows.geometry.distances_to_centres(rows.table, members, centres, groups)
    radii, least, medoids = np.zeros(len(sizes)), np.full(len(sizes), np.inf), np.full(len(sizes), len(rows.table))
    with np.errstate(invalid="ignore"):  # some metrics are undefined for some rows
        np.maximum.at(radii, groups, distances)
    distances[np.isnan(distances)] = np.inf
    np.minimum.at(least, groups, distances)
    nearest = distances == least[groups]
    np.minimum.at(medoids, groups[nearest], members[nearest])
    return radii, medoids.astype(np.int64)


def _count_objects(ids: Any, groups: Keys, n_groups: int) -> Keys:
    names, missing, _ = read_ids(ids)
    if len(names) != len(groups):
        raise ValueError(f"ids has {len(names)} values for {len(groups)} rows.")
    if isinstance(names, list):
        codes = {name: code for code, name in enumerate(dict.fromkeys(names))}
        names = np.fromiter(map(codes.__getitem__, names), np.int64, len(names))
    counts = np.zeros(n_groups, np.int64)
    statistics.count_distinct(groups if missing is None else np.where(missing, -1, groups), names, counts)
    return counts
