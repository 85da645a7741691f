"""A window as plain data, and back. This is what a pickle holds, and what a window is built anew from.

Times and durations are floats: the numbers as given, or microseconds since 1970. Ids are int64, or a list of text.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._base.types import Array
from .._core.stream import tables
from .._core.stream.batch import Batch
from .._core.stream.outbox import Outbox
from .._core.stream.window import Window
from .reports import take_names
from .settings import Parameters, Schema, Settings, choose_route

SKIPPED = ("stale", "late", "invalid", "early")
# In the order of src/_core/stream/held.pxd:
HELD_KINDS = np.array(["suspect", "waiting", "early", "late", "stale", "left behind", "lagging", "replaced"])
# A stored stream may lack some of these, which are then 0.
HELD_FLAGS = ("votes", "is_active", "is_suspect", "was_outvoted", "was_live", "is_contradicted", "stands_out")
HELD_NUMBERS = ("row", "call", "n_rows", "n_taken", "seen", "since", "series_start", "n_series", "offset", "support")
HELD_COLUMNS = (*HELD_NUMBERS, *HELD_FLAGS)
KEPT_COLUMNS = ("row", "call", "n_rows", "seen", "offset", "support", "is_active", "was_suspect", "was_live")
LAG_COLUMNS = ("n_lags", "lag_time", "lag_seen")
OLD_TIME_COLUMNS = ("old_time", "old_until", "old_seen")
CLOCK = ("clock", "steady_since", "last_now", "n_rows", "fleet_size", "unopposed_from")
# What the clock learns, with a window and without, as at the start. A stored stream may lack it.
WINDOWED = {
    "careful_since": -math.inf,
    "latest_near": -math.inf,
    "agreeing_since": -math.inf,
    "disagreement": 0,
    "in_order_since": -math.inf,
    "in_order_for": 0.0,
    "ceiling": -math.inf,
    "counted_at": 0,
    "recent_fleet": 0,
    "recent_fleet_at": 0,
    "jumped_at": 0,
    "most_in_time": 0,
    "is_contested": 0,
    "n_against": [0, 0],
    "n_taken": 0,
    "n_opposing": 0,
    "series_from": 0,
    "back_time": -math.inf,
    "taken_until": 0,
    "windows_passed": 0.0,
}
WINDOWLESS = {
    "intervals": [0.0] * 15,
    "n_intervals": 0,
    "previous_time": -math.inf,
    "has_turns": 0,
    "jumped_from": math.inf,
    "support": 0,
    "lasting_until": 0,
    "first_time": math.inf,
    "n_since_first": 0,
}


def empty_state() -> dict[str, Any]:
    """A stream before its first call. A table that is None has no rows."""
    return {
        "schema": Schema()._asdict(),
        "skipped": dict.fromkeys(SKIPPED, 0),
        "next_id": 0,  # of a row without one
        "next_label": 0,
        "clock": {
            **dict.fromkeys(("clock", "steady_since", "last_now", "leader_time"), -math.inf),
            **{"n_rows": 0, "fleet_size": 0, "unopposed_from": [0, 0], "leader": []},
        },
        "objects": None,  # live, in the order of their arrival: id, time, position, label, core
        "inactive": None,  # id, time, position
        "held": None,  # id, time, position, kind, and HELD_COLUMNS
        "kept": None,  # skipped reports: the same with KEPT_COLUMNS. A stored stream may lack it.
        "lagging": None,  # objects whose last rows were behind the clock: id, LAG_COLUMNS. A stored stream may lack it.
        "old_times": None,  # of rows that may be sent again: id, OLD_TIME_COLUMNS. A stored stream may lack it.
        "came_ahead": None,  # the ids of objects that came back ahead of the clock. A stored stream may lack it.
        "clusters": None,  # by label: label, since, peak_size, announced
        "ended": [],  # a dict for each cluster in its grace
    }


def save_window(window: Window | None) -> dict[str, Any]:
    state = empty_state()
    if window is None:
        return state
    numbers, leader = window.numbers, tables.read_leader(window)
    state["schema"] = window.schema._asdict()
    state["skipped"] = {reason: numbers[f"n_{reason}"] for reason in SKIPPED}
    state["next_id"], state["next_label"] = numbers["n_unnamed"], numbers["next_id"]
    state["clock"].update({name: numbers[name] for name in CLOCK})
    learnt = WINDOWLESS if window.settings.window == math.inf else WINDOWED
    state["clock"].update({name: numbers[name] for name in learnt})
    if window.schema.id_kind is None:
        return state
    if len(leader):
        state["clock"].update(leader=leader, leader_time=numbers["leader_time"])
    state["objects"], state["inactive"] = tables.read_objects(window, True), tables.read_objects(window, False)
    clusters = tables.read_clusters(window)
    order = np.argsort(clusters["label"])
    state["clusters"] = {name: clusters[name][order] for name in ("label", "since", "peak_size", "announced")}
    state["ended"] = tables.read_ended(window)
    names, entries = tables.read_held(window)
    order = np.argsort(entries["row"])
    state["held"] = _to_table(take_names(names, order), entries[order], HELD_COLUMNS, window.settings.n_columns)
    names, entries = tables.read_kept(window)
    if len(entries):
        state["kept"] = _to_table(names, entries, KEPT_COLUMNS, window.settings.n_columns)
    names, entries = tables.read_lagging(window)
    if len(entries):
        state["lagging"] = {"id": names, **{name: entries[name].copy() for name in LAG_COLUMNS}}
    names, entries = tables.read_old_times(window)
    if len(entries):
        state["old_times"] = {"id": names, **{name: entries[name].copy() for name in OLD_TIME_COLUMNS}}
    if len(names := tables.read_came_ahead(window)):
        state["came_ahead"] = names
    return state


def load_window(
    state: dict[str, Any], parameters: Parameters, outbox: Outbox, settings: Settings | None = None
) -> Window:
    """`settings` are for a window that has had no rows, and is about to take its first."""
    schema, clock = Schema(**state["schema"]), state["clock"]
    settings = settings or Settings.of(parameters, schema)
    window = Window(settings, choose_route(parameters, settings.n_columns), schema, outbox)
    # A stream stored without `support` has had that of all its rows. Without `first_time`, it may have begun at any.
    first_time = math.inf if clock["clock"] == -math.inf else -math.inf
    status = {**WINDOWED, **WINDOWLESS, "support": clock["n_rows"], "first_time": first_time}
    status |= {"taken_until": clock["unopposed_from"][0], "agreeing_since": clock["clock"], **clock}
    status |= {"leader": -1, "n_unnamed": state["next_id"], "next_id": state["next_label"]}
    status.update({f"n_{reason}": count for reason, count in state["skipped"].items()})
    objects, clusters = state["objects"], state["clusters"]
    if objects is None:
        tables.load_objects(window, status, Batch(), Batch(), np.empty(0, np.int64), np.empty(0, np.uint8))
    else:
        places = np.where(objects["label"] < 0, -1, clusters["label"].searchsorted(objects["label"]))
        is_core, announced = objects["core"].astype(np.uint8), clusters["announced"].astype(np.uint8)
        tables.load_objects(
            window, status, _batch(state["inactive"]), _batch(objects), places.astype(np.int64), is_core
        )
        tables.load_clusters(
            window, clusters["label"], clusters["since"], clusters["peak_size"], announced, state["ended"]
        )
    if (held := state["held"]) is not None:
        entries = _to_entries(held, tables.HELD, HELD_COLUMNS, settings.n_columns)
        if settings.window < math.inf:  # these are copies of stored reports, which only a stream without one needs
            is_copy = held["kind"] == "lagging"
            entries["kind"][is_copy] = entries["votes"][is_copy] = 0
        tables.load_held(window, held["id"], entries)
    if (kept := state.get("kept")) is not None:
        tables.load_kept(window, kept["id"], _to_entries(kept, tables.KEPT, KEPT_COLUMNS, settings.n_columns))
    if (old_times := state.get("old_times")) is not None:
        tables.load_old_times(window, old_times["id"], *(old_times[name] for name in OLD_TIME_COLUMNS))
    if (lagging := state.get("lagging")) is not None:
        tables.load_lagging(window, lagging["id"], *(lagging[name] for name in LAG_COLUMNS))
    if (names := state.get("came_ahead")) is not None:
        tables.load_came_ahead(window, names)
    tables.finish_loading(window, clock["leader"])
    return window


def _to_table(names: Any, entries: Array, columns: tuple[str, ...], n_columns: int) -> dict[str, Any]:
    return {
        "id": names,
        "time": entries["report"]["time"].copy(),
        "position": entries["report"]["coordinates"][:, :n_columns].copy(),
        "kind": HELD_KINDS.take(entries["kind"]),
        **{name: entries[name].copy() for name in columns},
    }


def _to_entries(table: dict[str, Any], dtype: np.dtype[Any], columns: tuple[str, ...], n_columns: int) -> Array:
    entries = np.zeros(len(table["time"]), dtype)
    entries["report"]["time"] = table["time"]
    entries["report"]["coordinates"][:, :n_columns] = table["position"]
    for number, kind in enumerate(HELD_KINDS):
        entries["kind"][table["kind"] == kind] = number
    for name in columns:
        entries[name] = table.get(name, 0)
    return entries


def _batch(table: dict[str, Any]) -> Batch:
    return Batch(table["position"], table["id"], table["time"])
