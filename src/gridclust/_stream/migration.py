"""Opening a stream of format 1, which held the engine's own records."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._base.storage import Migrations, Saved
from .._base.types import Array
from .._core.stream import tables
from .._core.stream.window import Window
from .reports import take_names
from .saving import empty_state

RESTING, LIVE = 2, 3  # an object's state
CORE = 2  # a point's kind


def _from_format_1(old: Saved) -> Saved:
    """Format 1 could be pickled in the middle of a call. What is left of that is under "open_call"."""
    state = {**empty_state(), "parameters": old["parameters"], "events": []}
    state["schema"].update(old["habits"])
    state["skipped"].update(old["skipped"])
    state["next_id"] = old["n_unnamed"]
    state["clock"].update(clock=old["early_clock"], steady_since=old["early_clock"], last_now=old["early_clock"])
    if old["state"] is None:
        return state
    table, engine, tracker = (old["state"][part] for part in ("objects", "engine", "tracker"))
    records, n_columns = table["objects"], old["state"]["rules"]["n_columns"]
    names = list(table["texts"] or ()) if old["habits"]["id_kind"] == "text ids" else records["name"]

    def objects_in(slots: Array) -> dict[str, Any]:
        positions = records["given"][slots, :n_columns]
        return {"id": take_names(names, slots), "time": records["time"][slots], "position": positions}

    groups, arrivals, kinds, clusters = _before_open_call(engine, len(records))
    is_interrupted = len(engine["journal"]) > 0 or ((records["state"] == LIVE) != (kinds > 0)).any()
    slots = np.flatnonzero((records["state"] == LIVE) | (groups >= 0))
    slots = slots[np.argsort(arrivals[slots], kind="stable")]
    labels = np.append(clusters["id"], -1)[groups[slots]]
    state["objects"] = {**objects_in(slots), "label": labels, "core": (kinds[slots] == CORE) & (labels >= 0)}
    state["inactive"] = objects_in(np.flatnonzero((records["state"] == RESTING) & (groups < 0)))
    used = np.unique(groups[groups >= 0])
    used = clusters[used[np.argsort(clusters["id"][used])]]
    state["clusters"] = {
        "label": used["id"].copy(),
        "since": used["since"].copy(),
        "peak_size": used["size"].astype(np.int64),
        "announced": used["announced"] != 0,
    }
    state["next_label"], state["ended"] = tracker["next_id"], [_read_ended(*gone) for gone in tracker["waiting"]]
    clock, leader, _ = table["clock"]
    state["clock"].update(clock=clock, steady_since=min(clock, records["time"][slots].min(initial=math.inf)))
    if leader >= 0:
        state["clock"].update(leader=take_names(names, np.array([leader])), leader_time=records["time"][leader])
    have_left = take_names(names, slots[records["state"][slots] != LIVE])
    return {**state, "open_call": (have_left, is_interrupted)}


MIGRATIONS: Migrations = {1: _from_format_1}


def finish_open_call(window: Window, state: Saved) -> None:
    """Finish what a migrated state left undone. The events go to the window's outbox."""
    if "open_call" in state:
        have_left, is_interrupted = state["open_call"]
        tables.tidy(window, tables.find_slots(window, have_left), is_interrupted)


def _before_open_call(engine: dict[str, Any], n_slots: int) -> tuple[Array, Array, Array, Array]:
    """Each slot's group, arrival and kind, and the groups' records, with an interrupted call's journal undone."""
    points, clusters = engine["spots"], np.array(engine["groups"])
    groups, arrivals, kinds = np.full(n_slots, -1), np.full(n_slots, 2**62), np.zeros(n_slots, int)
    groups[: len(points)], arrivals[: len(points)], kinds[: len(points)] = (
        points["group"],
        points["arrival"],
        points["kind"],
    )
    groups[engine["journal"]["slot"]] = engine["journal"]["old_group"]
    touch = {
        "names": ["before", "group"],
        "formats": [clusters.dtype, np.int32],
        "itemsize": engine["touched"].itemsize,
    }
    touched = np.array(engine["touched"]).view(np.dtype(touch))  # type: ignore[call-overload]
    clusters[touched["group"]] = touched["before"]
    return groups, arrivals, kinds, clusters


def _read_ended(last: tuple[Any, ...], time: float, members: Any, reason: str, absorbed_by: Any) -> dict[str, Any]:
    label, size, mean, since, announced = last
    cluster = {"label": label, "size": size, "peak_size": size, "mean": mean, "since": since, "announced": announced}
    return {
        **cluster,
        "until": time,
        "grace_from": time,
        "members": members,
        "reason": reason,
        "absorbed_by": absorbed_by,
    }
