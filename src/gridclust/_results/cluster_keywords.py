"""What the times, groups and ids of the rows say about each cluster, as fields of its summary."""

from __future__ import annotations

import datetime as dt
from typing import Any
from zoneinfo import ZoneInfo

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import get_pandas, get_pyarrow

from .._base.types import Array, Keys
from .._core import statistics
from .._inputs.categories import Categories, read_groups
from .._inputs.columns import explain_text
from .._inputs.frames import ARROW, PANDAS, POLARS, library_of_series, open_frame
from .._inputs.ids import read_ids
from .._inputs.row_times import DURATIONS, TICKS, Times, read_row_times
from .._inputs.times import ZONED
from .labelled import Labelled


def count_objects(rows: Labelled, ids: Any) -> Keys:
    names, missing, _ = read_ids(ids)
    cluster_of = rows.cluster_of
    if len(names) != len(cluster_of):
        raise ValueError(f"ids has {len(names)} values for {len(cluster_of)} rows.{explain_text(ids)}")
    if isinstance(names, list):
        codes = {name: code for code, name in enumerate(dict.fromkeys(names))}
        names = np.fromiter(map(codes.__getitem__, names), np.int64, len(names))
    counts = np.zeros(len(rows.labels), np.int64)
    statistics.count_distinct(cluster_of if missing is None else np.where(missing, -1, cluster_of), names, counts)
    return counts


def describe_times(rows: Labelled, medoids: Keys, time: Any) -> dict[str, Array]:
    """`start` and `end` of the clusters that have members, whose medoids are given. See `to_users_kind`."""
    times = read_row_times(time, len(rows.cluster_of))
    members, clusters = np.flatnonzero(rows.cluster_of >= 0), rows.cluster_of[medoids]
    cluster_of, values, fields = rows.cluster_of[members], times.values[members], {}
    for name, choose in (("start", np.minimum), ("end", np.maximum)):
        chosen = np.zeros(len(rows.labels), values.dtype)
        chosen[clusters] = times.values[medoids]
        choose.at(chosen, cluster_of, values)
        fields[name] = to_users_kind(times._replace(values=chosen[clusters]), find_zone(time))
    return fields


def describe_groups(rows: Labelled, medoids: Keys, groups: Any) -> dict[str, Array]:
    """The same for `group`, or for a field for each column of a table of groups."""
    categories = read_groups(groups, len(rows.cluster_of))
    _check_one_group_each(rows, medoids, categories)
    return {
        name: to_users_kind(Times(*levels.take(categories.numbers[medoids])), zone)
        for (name, zone), levels in zip(list_group_columns(groups, categories), categories.levels, strict=True)
    }


def list_group_columns(groups: Any, categories: Categories) -> list[tuple[str, Any]]:
    """The name of each column's field, and the zone of its dates."""
    names, n_columns = categories.names, len(categories.levels)
    if names is None or len(set(names)) < n_columns:
        if n_columns == 1:
            return [("group", find_zone(groups))]
        are_columns = isinstance(groups, (list, tuple)) and len(groups) == n_columns
        return [(f"group_{k}", find_zone(groups[k]) if are_columns else None) for k in range(n_columns)]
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
    """The zone of one date or of a column of dates, or None. A query is not run for it."""
    if isinstance(column, nw.Series):
        return find_zone(column.to_native())
    library = library_of_series(column.__class__)
    if library == POLARS:
        name = getattr(column.dtype, "time_zone", None)
        return ZoneInfo(name) if name else None
    if library == ARROW:
        return _find_arrow_zone(column.type)
    if library == PANDAS and hasattr(column.dtype, "pyarrow_dtype"):
        return _find_arrow_zone(column.dtype.pyarrow_dtype)
    if library == PANDAS and hasattr(column.dtype, "tz"):
        return column.dtype.tz
    if library == PANDAS or isinstance(column, (list, tuple, np.ndarray)):
        column = next(iter(column), None)
    elif (frame := open_frame(column)) is not None and not frame.is_lazy:
        return find_zone(frame.columns(frame.names)[0])
    return column.tzinfo if isinstance(column, dt.datetime) else None


def _find_arrow_zone(dtype: Any) -> Any:
    """Arrow names a zone or an offset in text, and turns it into an object when it gives a date."""
    name = getattr(getattr(dtype, "value_type", dtype), "tz", None)
    arrow = get_pyarrow()
    return arrow.scalar(0, arrow.timestamp("s", name)).as_py().tzinfo if name else None


def to_users_kind(times: Times, zone: Any) -> Array:
    """Values that a structured array can hold.

    NumPy's dates have no zone. So dates with one become Python's dates in `zone`, or in UTC if that is None.
    """
    values = times.to_numpy()
    if times.unit is None:
        return values
    if times.kind == ZONED:
        zone = zone or dt.timezone.utc
        if times.unit == "ns" and (pandas := get_pandas()):
            return pandas.DatetimeIndex(values, tz="UTC").tz_convert(zone).to_numpy(object)
        dates = values.astype("M8[us]").tolist()
        return np.array([date.replace(tzinfo=dt.timezone.utc).astimezone(zone) for date in dates], object)
    is_day = times.unit == "D" and times.kind != DURATIONS
    if TICKS[times.unit] > TICKS["ms"] and not is_day:  # Polars has no other unit that is this coarse
        return values.astype(f"{values.dtype.kind}8[ms]")
    return values
