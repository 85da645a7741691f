"""summarize: a row of figures for each cluster."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances

from .._core import figures
from .._general import complete_parameters
from .._inputs.columns import read_numbers
from .._inputs.ids import read_ids
from .._inputs.tables import as_floats, find_bounds
from .._space import Space
from .._sphere import check_two_columns, radius_of, unit_vectors
from .._threads import ALONE
from .._types import Array, Floats, Keys


def as_table(fields: dict[str, Array]) -> Array:
    table = np.empty(len(next(iter(fields.values()))), [(name, values.dtype) for name, values in fields.items()])
    for name, values in fields.items():
        table[name] = values
    return table


def coordinate_names(n_columns: int, space: Space) -> list[str]:
    if space.on_sphere:
        return ["lat", "lon"]
    return list("xyz"[:n_columns]) if n_columns <= 3 else [f"x{k}" for k in range(n_columns)]


def read_points(X: Any, metric: Any) -> tuple[Space, Floats, Floats]:
    """The space, the finite table, and its points: unit vectors on the sphere, else the table again."""
    space = Space.of(metric)
    if metric == "precomputed":
        raise ValueError("This needs coordinates, not precomputed distances.")
    table = as_floats(space.read(X, min_rows=0), ALONE)
    if space.on_sphere:
        check_two_columns(table.shape[1], metric)
        return space, table, unit_vectors(table, metric, ALONE)
    if len(table):
        find_bounds(table, ALONE)
    return space, table, table


def read_labels(labels: Any, n_rows: int) -> tuple[Keys, Keys]:
    """Each row's group, negative for noise, and each group's label. Some groups may have no rows."""
    given = read_numbers(labels, "labels")
    if given.shape != (n_rows,):
        raise ValueError(f"labels has shape {given.shape}, but there are {n_rows} rows.")
    if given.dtype.kind not in "iu" and not (
        given.dtype.kind == "f" and (np.abs(given) < 2**53).all() and not (given % 1).any()
    ):
        raise ValueError("labels must be whole numbers, with -1 for noise.")
    groups = np.require(given, np.int64, ["C", "A"])
    highest = int(groups.max(initial=-1))
    if highest < 2 * n_rows:
        return groups, np.arange(highest + 1)
    names, places = np.unique(groups, return_inverse=True)
    return np.where(groups < 0, -1, places), names


def summarize(X: Any, labels: Any, metric: Any = "euclidean", ids: Any = None) -> Array:
    """One row for each cluster, in order of label, as a structured array that pandas and Polars take directly.

    The fields are ``label``, ``size``, then ``center_``, ``min_`` and ``max_`` for each coordinate (``x``, ``y``,
    ``z``, or ``lat``, ``lon``), and ``radius``: how far the furthest member is from the centre, in the unit of eps.
    Given `ids`, one a row, ``objects`` counts the different ones. Across the antimeridian, ``min_lon > max_lon``.
    """
    space, table, points = read_points(X, metric)
    groups, names = read_labels(labels, len(table))
    sizes, sums = np.zeros(len(names), np.int64), np.zeros((len(names), 2, points.shape[1]))
    figures.add_up(points, groups, sizes, sums)
    middles = centres = sums[:, 0] + sums[:, 1] / sizes.clip(1)[:, None]
    turn = 360 if metric == "geographic" else 2 * math.pi
    if space.on_sphere:
        lengths = np.linalg.norm(middles, axis=1, keepdims=True)
        middles = np.where(lengths > 1e-12, middles / lengths.clip(1e-12), sums[:, 0])  # or it rings the globe
        x, y, z = middles.T
        centres = np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]) * (turn / (2 * math.pi))
    dim = table.shape[1]
    found = np.tile([np.inf] * dim + [-np.inf] * dim + [0], (len(names), 1))
    figures.spread_out(table, points, groups, middles, centres[:, 1].copy() if space.on_sphere else None, turn, found)
    lows, highs, radii = found[:, :dim], found[:, dim:-1], np.sqrt(found[:, -1])
    if space.on_sphere:
        lows[:, 1] += turn * (lows[:, 1] < -turn / 2)
        highs[:, 1] -= turn * (highs[:, 1] > turn / 2)
        radii = 2 * np.arcsin((radii / 2).clip(max=1)) * radius_of(metric)
    elif space.p != 2 or metric in ("cosine", "sqeuclidean"):
        radii = _radii_by(metric, table, groups, centres)
    fields = {"label": names, "size": sizes}
    for prefix, values in (("center", centres), ("min", lows), ("max", highs)):
        fields.update(zip([f"{prefix}_{name}" for name in coordinate_names(dim, space)], values.T, strict=True))
    fields["radius"] = radii
    if ids is not None:
        fields["objects"] = _count_objects(ids, groups, len(names))
    return as_table(fields if sizes.all() else {name: values[sizes > 0] for name, values in fields.items()})


def rows_by_group(groups: Keys, n_groups: int) -> list[Array]:
    rows = np.flatnonzero(groups >= 0)
    rows = rows[np.argsort(groups[rows], kind="stable")]
    return np.split(rows, np.bincount(groups[rows], minlength=n_groups).cumsum())[:-1]


def _radii_by(metric: Any, table: Floats, groups: Keys, centres: Floats) -> Floats:
    p, radii = Space.of(metric).p, np.zeros(len(centres))
    if p not in (None, 2):
        rows = np.flatnonzero(groups >= 0)
        np.maximum.at(radii, groups[rows], np.linalg.norm(table[rows] - centres[groups[rows]], p, axis=1))
        return radii
    parameters = complete_parameters(metric, None, table)
    for group, rows in enumerate(rows_by_group(groups, len(centres))):
        if len(rows):
            radii[group] = pairwise_distances(table[rows], centres[group, None], metric, **parameters).max()
    return radii


def _count_objects(ids: Any, groups: Keys, n_groups: int) -> Keys:
    names, missing, _ = read_ids(ids)
    if len(names) != len(groups):
        raise ValueError(f"ids has {len(names)} values for {len(groups)} rows.")
    if isinstance(names, list):
        codes = {name: code for code, name in enumerate(dict.fromkeys(names))}
        names = np.fromiter(map(codes.__getitem__, names), np.int64, len(names))
    counts = np.zeros(n_groups, np.int64)
    figures.count_distinct(groups if missing is None else np.where(missing, -1, groups), names, counts)
    return counts
