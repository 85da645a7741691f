"""ClusterStream's public calls."""

from __future__ import annotations

import math
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._inputs.parameters import check_choice, check_count, check_eps, check_n_jobs
from .._inputs.tables import find_bounds
from .._inputs.times import EPOCHS, NAIVE, check_duration, measure_duration, show_time
from .._results.summary import as_table, coordinate_names, summarize
from .._space import SPATIAL_METRICS, Space
from .._storage import FORMAT, check_format
from .._threads import ALONE
from .._types import Array
from .events import Event
from .intake import Call, Habits, Intake
from .replay import cut_into_steps
from .window import Rules, Window

MANY_WINDOWS = 4
PARAMETERS = ("eps", "min_samples", "window", "metric", "method", "min_duration", "grace", "n_jobs")


class ClusterStream:
    """The DBSCAN clusters among the objects that reported within the last `window`, and how they change.

    Parameters
    ----------
    eps : float
        Objects at most this far apart are neighbours. In metres for ``metric="geographic"``.
    min_samples : int
        An object is core if it has this many neighbours, itself included.
    window : number, timedelta or None
        How long a report keeps its object live. Numbers are seconds if the times are dates. None never expires.
    metric : {"euclidean", "geographic", "haversine"}
    method : {"exact", "dg2cep"}
        ``"dg2cep"`` only counts the objects in cells of side `eps`: see docs/streams.md.
    min_duration : number or timedelta
        A cluster is announced once it has existed this long.
    grace : number or timedelta
        How long the id of a cluster that ended waits for a nearby one that shares a member.
    n_jobs : int or None
        Threads for large batches.

    Attributes
    ----------
    skipped : dict
        How many rows were ``"stale"``, ``"late"`` or ``"invalid"``.

    Examples
    --------
    >>> from gridclust import ClusterStream
    >>> stream = ClusterStream(eps=1, min_samples=2, window=30)
    >>> [(event.kind, event.members) for event in stream.update([[0, 0], [0, 1]], ids=["a", "b"], time=0)]
    [('formed', ('a', 'b'))]
    >>> [(event.kind, event.reason) for event in stream.advance(30)]
    [('dispersed', 'expired')]
    """

    def __init__(
        self,
        eps: float = 0.5,
        min_samples: int = 5,
        window: Any = None,
        *,
        metric: str = "euclidean",
        method: str = "exact",
        min_duration: Any = 0,
        grace: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.eps, self.min_samples = check_eps(eps), check_count(min_samples, "min_samples")
        self.metric = check_choice(metric, "metric", SPATIAL_METRICS)
        self.method = check_choice(method, "method", ("exact", "dg2cep"))
        if window is not None:
            check_duration(window, "window")
        check_duration(min_duration, "min_duration", may_be_zero=True)
        check_duration(grace, "grace", may_be_zero=True)
        check_n_jobs(n_jobs)
        self.window, self.min_duration, self.grace, self.n_jobs = window, min_duration, grace, n_jobs
        self.skipped = {"stale": 0, "late": 0, "invalid": 0}
        needs_time = window is not None or bool(min_duration) or bool(grace)
        self._intake = Intake(Space.of(metric), needs_time, method == "dg2cep", Habits())
        self._state: Window | None = None  # made by the first valid rows, which tell the kinds of ids and times
        self._early_clock = -math.inf  # from `now`, before those rows
        self._lock = threading.RLock()

    def __setattr__(self, name: str, value: Any) -> None:
        if name in PARAMETERS and name != "n_jobs" and name in self.__dict__:
            raise AttributeError(f"A stream's {name} is fixed; make a new stream.")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"ClusterStream({', '.join(f'{name}={getattr(self, name)!r}' for name in PARAMETERS)})"

    def __len__(self) -> int:
        """The number of live objects."""
        return self._state.engine.n_live if self._state else 0

    def __bool__(self) -> bool:
        return True

    @property
    def clock(self) -> Any:
        """The latest time that two objects have reached, or that `now` gave. None before either."""
        kind = self._intake.habits.time_kind
        return kind and show_time(self._state.table.clock if self._state else self._early_clock, kind)

    # Changes

    def update(
        self, positions: Any, ids: Any = None, time: Any = None, *, active: Any = None, now: Any = None
    ) -> list[Event]:
        """Take a batch of reports, and return the events.

        `time` is one value or one a row. Without `ids` each row is a new point. Rows that `active` marks False remove
        their objects. `now` moves the clock in the same call.
        """
        with self._lock:
            call = self._intake.read(positions, ids, time, active, now)
            self._warn_if_long(call)
            self._start(call.habits)
            self._intake.accept(call, ids)
            return self._apply(call)

    def advance(self, now: Any) -> list[Event]:
        """Move the clock without reports, and return the events."""
        with self._lock:
            return self._apply(self._intake.read_now(now))

    def remove(self, ids: Any) -> list[Event]:
        """Forget these objects, and return the events. Unknown ids are ignored."""
        with self._lock:
            state = self._known()
            return state.remove(state.find(ids), self.n_jobs)

    def replay(
        self, positions: Any, ids: Any = None, time: Any = None, *, step: Any, active: Any = None
    ) -> Iterator[Event]:
        """Play a table in any order, `step` by `step`, and yield the events. The table is checked at once."""
        check_duration(step, "step")
        if time is None:
            raise ValueError("replay needs the time of each row.")
        with self._lock:
            table = self._intake.read(positions, ids, time, active, None)
            length = measure_duration(step, "step", table.habits.time_kind or NAIVE)
            length = min(length, self._rules(table.habits).window)  # in a longer step, rows would be late on arrival
            if length <= 0:
                raise ValueError("step is shorter than a microsecond.")
            self._intake.accept(table, ids)
            return self._play(table, length) if len(table.reports.times) else iter(self._apply(table))

    def _play(self, table: Call, step: float) -> Iterator[Event]:
        for call in cut_into_steps(table, step, lambda: self._state.next_due if self._state else math.inf):
            with self._lock:
                self._intake.check_still_fits(call.habits)
                events = self._apply(call)
            yield from events

    def _start(self, habits: Habits) -> None:
        """The last step that can refuse a call: the parameters may not suit the first rows."""
        if self._state is None:
            rules = self._rules(habits)
            self._state = Window(rules, habits.id_kind) if habits.id_kind else None

    def _apply(self, call: Call) -> list[Event]:
        now = max(call.now, self._early_clock)
        self._start(call.habits)
        self._intake.habits = call.habits
        self.skipped["invalid"] += call.n_invalid
        if self._state is None:
            self._early_clock = now
            return []
        self._state.id_kind = call.habits.id_kind or self._state.id_kind
        events, n_stale, n_late = self._state.report(call.reports, now, self.n_jobs)
        self.skipped["stale"] += n_stale
        self.skipped["late"] += n_late
        return events

    def _rules(self, habits: Habits) -> Rules:
        kind = habits.time_kind
        window, min_duration, grace = (
            measure_duration(getattr(self, name), name, kind) if kind and getattr(self, name) is not None else default
            for name, default in (("window", math.inf), ("min_duration", 0.0), ("grace", 0.0))
        )
        if window == 0:
            raise ValueError("window is shorter than a microsecond.")
        by_counts, n_columns = self.method == "dg2cep", habits.n_columns or 2
        return Rules(self.eps, self.min_samples, self.metric, by_counts, n_columns, kind, window, min_duration, grace)

    def _warn_if_long(self, call: Call) -> None:
        times = call.reports.times
        if self.window is None or len(times) < 3:
            return
        limit = MANY_WINDOWS * (self._state.rules if self._state else self._rules(call.habits)).window
        if times.max() - times.min() > limit:
            first, second, next_to_last, last = np.partition(times, [0, 1, -2, -1])[[0, 1, -2, -1]]
            if min(last - second, next_to_last - first) > limit:  # one stray time is a broken device, not a table
                message = "These reports span many windows, so most are skipped as late. To play a table, use replay()."
                warnings.warn(message, stacklevel=3)

    # Queries

    def _known(self) -> Window:
        return self._state or Window(self._rules(self._intake.habits), None)

    def labels(self, ids: Any) -> Array:
        """The cluster of each object: -1 for noise and for unknown objects."""
        with self._lock:
            state = self._known()
            return state.engine.read(state.find(ids))[0].copy()

    def members(self, cluster: int) -> Array:
        """The ids of a cluster's objects, sorted. Empty if there is no such cluster now."""
        cluster = min(check_count(cluster, "cluster", least=0), 2**62)
        with self._lock:
            return np.sort(self._known().members(cluster, self.n_jobs))

    def snapshot(self) -> Array:
        """The live objects in order of arrival: id, a field for each coordinate, time, label, core."""
        with self._lock:
            state = self._known()
            slots = state.engine.list_live()[0]
            slots = slots[np.argsort(state.engine.read(slots)[2], kind="stable")]
            (labels, is_core, _), records, ids = state.engine.read(slots), state.table.read(slots), state.ids_of(slots)
        times = records["time"] if state.rules.time_kind else np.full(len(slots), np.nan)
        if state.rules.time_kind in EPOCHS:
            times = times.astype(np.int64).view("datetime64[us]")
        coordinates = zip(coordinate_names(state.rules.n_columns, state.space), records["given"].T, strict=False)
        return as_table({"id": ids, **dict(coordinates), "time": times, "label": labels, "core": is_core.astype(bool)})

    def clusters(self) -> Array:
        """One row for each cluster, announced or not, as :func:`gridclust.summarize` gives."""
        with self._lock:
            state = self._known()
            slots = state.engine.list_live()[0]
            labels, records = state.engine.read(slots)[0], state.table.read(slots)
        return summarize(records["given"][:, : state.rules.n_columns], labels, metric=self.metric)

    def predict(self, points: Any) -> Array:
        """The cluster that each point would be a border of: the lowest id with a core object near it, or -1."""
        with self._lock:
            coordinates, _ = self._intake.read_positions(points)
            if len(coordinates) == 0:
                return np.empty(0, np.intp)
            find_bounds(coordinates, ALONE)
            state = self._known()
            return state.live.predict(state.embed(coordinates), self.n_jobs)

    # Pickling

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {
                "format": FORMAT,
                "parameters": {name: getattr(self, name) for name in PARAMETERS},
                "skipped": dict(self.skipped),
                "habits": self._intake.habits._asdict(),
                "n_unnamed": self._intake.n_unnamed,
                "early_clock": self._early_clock,
                "state": self._state and self._state.save(),
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        ClusterStream.__init__(self, **check_format(state)["parameters"])
        self.skipped, self._early_clock = dict(state["skipped"]), state["early_clock"]
        self._intake.habits, self._intake.n_unnamed = Habits(**state["habits"]), state["n_unnamed"]
        self._state = state["state"] and Window.load(state["state"])
