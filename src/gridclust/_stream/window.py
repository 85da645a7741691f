"""The state of a stream that has seen its first rows: objects, clusters and ids, and the order of work in a call."""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.objects import ObjectTable
from .._incremental.clusters import NO_SLOTS, LiveClusters
from .._inputs.ids import TEXT, UNSIGNED, read_ids
from .._inputs.times import show_time
from .._space import Space
from .._sphere import to_coordinates, unit_vectors
from .._threads import ALONE
from .._types import Array, Floats
from .events import Event
from .reports import Reports
from .tracker import Tracker, Voice

NO_POINTS = np.empty((0, 3))


class Rules(NamedTuple):
    """The parameters, with durations in the unit of the times."""

    eps: float
    min_samples: int
    metric: str
    by_counts: bool
    n_columns: int
    time_kind: str | None
    window: float
    min_duration: float
    grace: float


class Window:
    def __init__(self, rules: Rules, id_kind: str | None) -> None:
        self.rules, self.id_kind, self.space = rules, id_kind, Space.of(rules.metric)
        self._n_lookups = 0  # of members, since the last change
        self._group_of: dict[int, int] = {}
        self.table = ObjectTable(rules.window, id_kind == TEXT)
        self.live = LiveClusters(self.space.ball(rules.eps, rules.n_columns), rules.min_samples, rules.by_counts)
        self.engine = self.live.engine
        if self.space.on_sphere:
            center: Any = partial(to_coordinates, metric=rules.metric)
        else:
            center = tuple if rules.n_columns == 3 else lambda mean: mean[:2]
        shown: Any = partial(show_time, kind=rules.time_kind)
        self.tracker = Tracker(self.live, Voice(self.names_of, center, shown), rules.min_duration, rules.grace)

    def save(self) -> dict[str, Any]:
        parts = {"objects": self.table.save(), "engine": self.engine.save(), "tracker": self.tracker.save()}
        return {"rules": self.rules._asdict(), "id_kind": self.id_kind, **parts}

    @classmethod
    def load(cls, state: dict[str, Any]) -> Window:
        window = cls(Rules(**state["rules"]), state["id_kind"])
        window.table.load(state["objects"])
        window.engine.load(state["engine"])
        window.tracker.load(state["tracker"])
        return window

    def names_of(self, slots: Array) -> list[Any]:
        names = self.table.names_of(slots)
        return [name % 2**64 for name in names] if self.id_kind == UNSIGNED else names

    def ids_of(self, slots: Array) -> Array:
        if self.id_kind == TEXT:
            return np.array(self.names_of(slots), dtype=str)
        return self.table.read(slots)["name"].astype(np.uint64 if self.id_kind == UNSIGNED else np.int64)

    def find(self, ids: Any) -> Array:
        """The slot of each id, or -1."""
        names, no_id, kind = read_ids(ids)
        if kind is None or self.id_kind is None:
            return np.full(len(names), -1, np.int32)
        if (kind == TEXT) != (self.id_kind == TEXT):
            raise ValueError(f"The stream has {self.id_kind}, but these are {kind}.")
        slots = self.table.find(names, False)
        if (kind == UNSIGNED) != (self.id_kind == UNSIGNED):  # the same bits, but another number
            slots[names < 0] = -1
        if no_id is not None:
            slots[no_id] = -1
        return slots

    def members(self, cluster: int, n_jobs: Any) -> Array:
        """One look-up scans; those who go through many clusters get an index."""
        self._n_lookups += 1
        if self._n_lookups == 8:
            self.live.need_grid(n_jobs)
            self._group_of = self.engine.groups_with(None)
        group_of = self._group_of if self._n_lookups >= 8 else self.engine.groups_with({cluster})
        return self.ids_of(self.engine.members([group_of[cluster]] if cluster in group_of else [], False)[0])

    def embed(self, coordinates: Floats) -> Floats:
        return unit_vectors(coordinates, self.rules.metric, ALONE) if self.space.on_sphere else coordinates

    def report(self, reports: Reports, now: float, n_jobs: Any) -> tuple[list[Event], int, int]:
        """Take valid rows. Returns the events, and the numbers of stale and of late rows."""
        points, names = self.embed(reports.coordinates), reports.names
        events = self._finish_interrupted(n_jobs)
        had_clock = self.table.clock > -math.inf
        slots = self.table.find(names, True) if len(points) else NO_SLOTS
        changes, n_stale, n_late = self.table.report(slots, reports.times, reports.coordinates, reports.active, now)
        if not had_clock and self.table.clock > -math.inf:
            self.tracker.rewind(self.table.clock)
        return events + self._settle(changes, points, n_jobs), n_stale, n_late

    def remove(self, slots: Array, n_jobs: Any) -> list[Event]:
        return self._finish_interrupted(n_jobs) + self._settle(self.table.remove(slots), NO_POINTS, n_jobs)

    @property
    def next_due(self) -> float:
        """Without reports, nothing happens before this time."""
        return min(self.table.next_expiry, self.tracker.next_due)

    def _settle(self, changes: tuple[Array, Array], points: Floats, n_jobs: Any) -> list[Event]:
        self._n_lookups, self._group_of = 0, {}
        if len(changes[0]):
            self.live.apply(*changes, points, n_jobs)
        now = self.table.latest_time if self.rules.time_kind else math.nan
        events = self.tracker.settle(now)
        self.engine.close()
        self.table.release()
        return events

    def _finish_interrupted(self, n_jobs: Any) -> list[Event]:
        """After Ctrl-C or a MemoryError, the reports are in but the clusters are not."""
        if not self.engine.is_open:
            return []
        self.live.refit(n_jobs)
        return self._settle((NO_SLOTS, NO_SLOTS), NO_POINTS, n_jobs)
