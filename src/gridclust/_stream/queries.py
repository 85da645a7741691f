"""A window's tables, in the user's terms."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.types import Array, Floats
from .._core.stream import tables
from .._core.stream.window import Window
from .._inputs.times import EPOCHS
from .._results.summary import as_table, summarize
from .intake import read_known_ids


def find_slots(window: Window, ids: Any) -> Array:
    """The slot of each id, or -1."""
    names, unknown = read_known_ids(window.schema, ids)
    slots = tables.find_slots(window, names)
    if unknown is not None:
        slots[unknown] = -1
    return slots


def list_members(window: Window, cluster: int) -> Array:
    return np.sort(_as_ids(window, tables.list_members(window, cluster)))


def list_objects(window: Window) -> Array:
    objects = tables.read_objects(window, True)
    fields = {"id": _as_ids(window, objects["id"]), **dict(zip(_axes(window), objects["position"].T, strict=True))}
    return as_table(
        {**fields, "time": _as_times(window, objects["time"]), "label": objects["label"], "core": objects["core"]}
    )


def list_clusters(window: Window) -> Array:
    objects = tables.read_objects(window, True)
    positions = objects["position"]
    if not window.settings.geometry.finds_columns_by_name:
        positions = positions.view([(axis, np.float64) for axis in _axes(window)])[:, 0]
    return summarize(positions, objects["label"], metric=window.settings.metric)


def list_alerts(window: Window) -> Array:
    live, ended = tables.read_clusters(window), tables.read_ended(window)
    live["until"] = np.full(len(live["label"]), np.nan)
    columns = {}
    for name, values in live.items():
        more = np.array([cluster[name] for cluster in ended], values.dtype).reshape(-1, *values.shape[1:])
        columns[name] = np.concatenate([values, more])
    columns["until"][np.isinf(columns["until"])] = window.clock  # not yet dated
    rows = np.flatnonzero(columns["announced"])
    rows = rows[np.argsort(columns["label"][rows])]
    fields = {"label": columns["label"][rows], "size": columns["size"][rows]}
    fields.update(zip([f"center_{axis}" for axis in _axes(window)], columns["center"][rows].T, strict=True))
    since, until = (_as_times(window, columns[name][rows]) for name in ("since", "until"))
    return as_table({**fields, "since": since, "peak_size": columns["peak_size"][rows], "until": until})


def predict(window: Window, coordinates: Floats) -> Array:
    if len(coordinates) == 0:
        return np.empty(0, np.intp)
    route, geometry = window.engine.route, window.settings.geometry
    points = geometry.positions(coordinates)
    if len(window) == 0:
        return np.full(len(points), -1, np.intp)
    if route.by_counts or (route.ball.is_round and len(points) <= 64 + len(window) // 16):
        return window.engine.predict(points)
    objects = tables.read_objects(window, True)  # so many points repay an index of the batch route
    cores = geometry.positions(objects["position"].compress(objects["core"], axis=0))
    return route.predict(cores, objects["label"][objects["core"]], points)


def _axes(window: Window) -> list[str]:
    """x, y and z by position, unless the user's columns have those very names in another order."""
    usual, given = window.settings.geometry.coordinate_names(window.settings.n_columns), window.schema.columns
    return given if given and sorted(given) == usual else usual


def _as_ids(window: Window, names: Any) -> Array:
    if isinstance(names, list):
        return np.array(names, dtype=str)
    return names.view(np.uint64) if window.schema.is_unsigned else names


def _as_times(window: Window, times: Floats) -> Array:
    """NaN or NaT stands for no time."""
    if window.settings.time_kind not in EPOCHS:
        return times if window.settings.time_kind else np.full(len(times), np.nan)
    is_known = np.isfinite(times)
    dates = np.where(is_known, times, 0).astype(np.int64).view("datetime64[us]")
    dates[~is_known] = np.datetime64("NaT", "us")
    return dates
