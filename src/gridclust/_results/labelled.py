"""Rows and their labels, as every summary, outline and plot reads them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base.threads import SERIAL
from .._base.types import Floats, Keys
from .._geometry.base import Geometry
from .._geometry.box import in_box
from .._geometry.metrics import PLANE, geometry_of
from .._inputs.columns import explain_text, read_column
from .._inputs.tables import as_floats
from .left_out import cover_left_out


class Labelled(NamedTuple):
    """Clusters are numbered by their place in `labels`."""

    geometry: Geometry
    table: Floats  # finite, and within a periodic box
    points: Floats  # the geometry's positions: unit vectors on the sphere, else the table again
    cluster_of: Keys  # each row; negative for noise
    labels: Keys  # ascending. Some may have no rows.
    names: list[str] | None  # of the table's columns, if they tell them apart
    crs: Any
    periods: Floats | None = None  # of each column, in a periodic box; 0 where it is open


def read_labelled(X: Any, labels: Any, metric: Any, boxsize: Any = None) -> Labelled:
    geometry = geometry_of(metric, boxsize=boxsize)
    if not geometry.has_coordinates:
        raise ValueError("This needs coordinates, not precomputed distances.")
    if isinstance(X, (list, tuple)) and not X:
        X = np.empty((0, 2))
    given = geometry.read_table(X, min_rows=0)
    cluster_of, numbers = _read_labels(labels, len(given.values))
    table = cover_left_out(as_floats(given.values, SERIAL), cluster_of)
    periods = geometry.periods(table.shape[1])
    if periods is not None and len(table):
        table = np.ascontiguousarray(geometry.embed(table, 1, SERIAL)[0][:, : len(periods)])
    points = geometry.positions(table)
    names = given.names if given.names and len(set(given.names)) == len(given.names) else None
    return Labelled(geometry, table, points, cluster_of, numbers, names, given.crs, periods)


def flatten_rows(rows: Labelled, x: Floats, y: Floats, periods: tuple[float, float]) -> Labelled:
    """The same clusters at these places on the plane."""
    table = np.column_stack([x, y])
    flat = rows._replace(geometry=PLANE, table=table, points=table, names=None, periods=None)
    if any(periods):
        return flat._replace(geometry=in_box(PLANE, periods), periods=np.array(periods, np.float64))
    return flat


def _read_labels(labels: Any, n_rows: int) -> tuple[Keys, Keys]:
    """`cluster_of` and `labels`."""
    if hasattr(labels, "fit_predict"):
        raise ValueError(f"labels must be one number a row; got a {type(labels).__name__}. Pass its labels_.")
    given, missing, _ = read_column(labels, "labels")
    if len(given) != n_rows:
        raise ValueError(f"labels has {len(given)} values, but there are {n_rows} rows.{explain_text(labels)}")
    if missing is not None and missing.any():
        raise ValueError(f"labels has a missing or masked value in row {missing.argmax()}. Noise is -1.")
    if given.dtype.kind == "O":
        given = np.array(given.tolist())
    if given.dtype.kind not in "iu" and not (
        given.dtype.kind == "f" and (np.abs(given) < 2**53).all() and not (given % 1).any()
    ):
        raise ValueError("labels must be whole numbers, with -1 for noise.")
    cluster_of = np.require(given, np.int64, ["C", "A"])
    if given.dtype.kind == "u" and cluster_of.min(initial=0) < 0:
        raise ValueError("labels must be below 2**63.")
    highest = int(cluster_of.max(initial=-1))
    if highest < 2 * n_rows:  # few numbers are unused, so the labels can serve as they are
        return cluster_of, np.arange(highest + 1, dtype=np.int64)
    names, places = np.unique(cluster_of, return_inverse=True)
    return np.where(cluster_of < 0, cluster_of, places).astype(np.int64), names
