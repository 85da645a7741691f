"""What the times, groups and ids of the rows say about each cluster, as fields of its summary."""

from __future__ import annotations

import datetime as dt
from typing import Any

import numpy as np
from narwhals.dependencies import get_pandas

from .._base.types import Array, Keys
from .._core import statistics
from .._inputs.categories import Categories, read_groups
from .._inputs.frames import open_frame
from .._inputs.ids import read_ids
from .._inputs.row_times import DURATIONS, TICKS, Times, read_row_times
from .._inputs.times import ZONED
from .labelled import Labelled


def count_objects(rows: Labelled, ids: Any) -> Keys:
    names, missing, _ = read_ids(ids)
    cluster_of = rows.cluster_of
    if len(names) != len(cluster_of):
        raise ValueError(f"ids has {len(names)} values for {len(cluster_of)} rows.")
    if isinstance(names, list):
        codes = {name: code for code, name in enumerate(dict.fromkeys(names))}
        names = np.fromiter(map(codes.__getitem__, names), np.int64, len(names))
    counts = np.zeros(len(rows.labels), np.int64)
    statistics.count_distinct(cluster_of if missing is None else np.where(missing, -1, cluster_of), names, counts)
    return counts


def describe_times(rows: Labelled, medoids: Keys, time: Any, other_zone: Any) -> dict[str, Array]:
    """`start` and `end` of the clusters that have members, whose medoids are given. See `to_users_kind`."""
    times = read_row_times(time, len(rows.cluster_of))
    members, clusters = np.flatnonzero(rows.cluster_of >= 0), rows.cluster_of[medoids]
    cluster_of, values, fields = rows.cluster_of[members], times.values[members], {}
    for name, choose in (("start", np.minimum), ("end", np.maximum)):
        chosen = np.zeros(len(rows.labels), values.dtype)
        chosen[clusters] = times.values[medoids]
        choose.at(chosen, cluster_of, values)
        fields[name] = to_users_kind(times._replace(values=chosen[clusters]), find_zone(time) or other_zone)
    return fields


def describe_groups(rows: Labelled, medoids: Keys, groups: Any, other_zone: Any) -> dict[str, Array]:
    """The same for `group`, or for a field for each column of a table of groups."""
    categories = read_groups(groups, len(rows.cluster_of))
    _check_one_group_each(rows, medoids, categories)
    return {
        name: to_users_kind(Times(*levels.take(categories.numbers[medoids])), zone or other_zone)
        for (name, zone), levels in zip(list_group_columns(groups, categories), categories.levels, strict=True)
    }


def list_group_columns(groups: Any, categories: Categories) -> list[tuple[str, Any]]:
    """The name of each column's field, and the zone of its dates."""
    names, n_columns = categories.names, len(categories.levels)
    if names is None or len(set(names)) < n_columns:
        return [("group", find_zone(groups))] if n_columns == 1 else [(f"group_{k}", None) for k in range(n_columns)]
    frame = open_frame(groups)
    zones = [None] * n_columns if frame is None or frame.is_lazy else list(map(find_zone, frame.columns(names)))
    return [(f"group_{name}", zone) for name, zone in zip(names, zones, strict=True)]


def _check_one_group_each(rows: Labelled, medoids: Keys, categories: Categories) -> None:
    medoid_of = np.zeros(len(rows.labels), np.int64)
    medoid_of[rows.cluster_of[medoids]] = medoids
    members = np.flatnonzero(rows.cluster_of >= 0)
    clusters = rows.cluster_of[members]
    differs = categories.numbers[members] != categories.numbers[medoid_of[clusters]]
    if differs.any():
        row, cluster = members[differs.argmax()], clusters[differs.argmax()]
        raise ValueError(
            f"Rows {medoid_of[cluster]} and {row} are both in cluster {rows.labels[cluster]}, but in different groups. "
            "Pass the groups of the fit."
        )


def find_zone(column: Any) -> Any:
    """The zone of a column of pandas or of Python's dates, or None."""
    if isinstance(column, (list, tuple, np.ndarray)) and len(column):
        column = column[0]
    elif str(getattr(column, "dtype", None)) == "object" and len(column):
        column = next(iter(column))
    if isinstance(column, dt.datetime):
        return column.tzinfo
    return getattr(getattr(column, "dtype", None), "tz", None)


def to_users_kind(times: Times, zone: Any) -> Array:
    """Values that a structured array can hold, and that pandas and Polars both take.

    NumPy's dates have no zone. So dates with one become Python's dates in `zone`, or if that is None stay in UTC.
    """
    values = times.to_numpy()
    if times.unit is None:
        return values
    if times.kind == ZONED and zone is not None:
        if times.unit == "ns" and (pandas := get_pandas()):
            return pandas.DatetimeIndex(values, tz="UTC").tz_convert(zone).to_numpy(object)
        dates = values.astype("M8[us]").tolist()
        return np.array([date.replace(tzinfo=dt.timezone.utc).astimezone(zone) for date in dates], object)
    is_day = times.unit == "D" and times.kind != DURATIONS
    if TICKS[times.unit] > TICKS["ms"] and not is_day:  # Polars has no other unit that is this coarse
        return values.astype(f"{values.dtype.kind}8[ms]")
    return values
